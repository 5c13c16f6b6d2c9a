// Where the time of a run goes.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace ebb {

namespace detail {
struct Recording;
}  // namespace detail

struct ProfileOptions {
  /// The trace ends after so many events. The rows count everything all the same.
  int64_t most_events = 200'000;
};

/// What profile() has measured. It is immutable, and outlives the graphs and Sessions in it.
class Profile {
 public:
  enum class By {
    kOperation,  ///< "layer1/MatMul". The operations of an eager graph go by their type.
    kType,       ///< "MatMul"
    kKernel,     ///< As Callable::explain() lists them. These times hold no estimates.
  };

  struct Row {
    /// For a kernel, the names of its operations. What belongs to no operation is in parentheses:
    /// "(planning)", "(between kernels)", "(GPU)".
    std::string name;
    std::string type;    ///< The operation's type, or the kernel's kind and shape.
    int64_t calls = 0;   ///< How often a kernel with a part of it has run.
    double seconds = 0;  ///< Of elapsed time. A loop or branch does not count what it runs.
    /// How much of `seconds` comes from kernels that are fused with other rows. Such a kernel is
    /// timed whole, and divided in proportion to the arithmetic that each operation adds to it.
    double estimated_seconds = 0;
  };

  Profile(const Profile&) = default;
  Profile& operator=(const Profile&) = default;
  ~Profile() = default;

  int64_t runs() const;    ///< Of Sessions and Callables, including those that threw.
  double seconds() const;  ///< The sum of the rows: time outside Ebb is left out.

  /// Slowest first. An operation has no row if it needs no kernel: a reshape, a folded constant, or
  /// a duplicate of another.
  std::vector<Row> rows(By by = By::kOperation) const;
  /// The first `most_rows` rows as text, and a line for the rest. Its layout may change.
  std::string table(By by = By::kOperation, int64_t most_rows = 20) const;
  /// A timeline of the runs and their kernels, in the JSON trace format that Perfetto opens.
  std::string trace() const;

 private:
  friend Profile profile(const std::function<void()>& work, const ProfileOptions& options);
  explicit Profile(std::shared_ptr<const detail::Recording> recording);

  std::shared_ptr<const detail::Recording> recording_;
};

/// Calls `work` once, and times the runs and eager operations that it makes on this thread.
///
///     const ebb::Profile profile = ebb::profile([&] { step(images, labels); });
///     std::cout << profile.table();
///
/// The runs use the same plans and threads as ever, and give the same results, but they allocate,
/// and read the clock around each kernel. A GPU's part of a run is timed whole, and waited for.
/// What `work` throws passes through. Within another profile(), it is kFailedPrecondition.
Profile profile(const std::function<void()>& work, const ProfileOptions& options = {});

}  // namespace ebb
