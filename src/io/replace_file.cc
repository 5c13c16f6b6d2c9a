// A partial file is ".ebb-<random>.partial". Its writer holds a lock on it, which ends with the
// process, so one that can be locked is abandoned.
#include "io/replace_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <random>

#include "io/descriptor.h"
#include "io/errors.h"

namespace ebb::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPartialPrefix = ".ebb-", kPartialSuffix = ".partial";

fs::path behind_links(fs::path path) {
  constexpr int kMostLinks = 40;
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code not_a_link;
    const fs::path target = read_symlink(path, not_a_link);
    if (not_a_link) return path;
    path = path.parent_path() / target;
  }
  fail_to_write(ELOOP);
}

fs::path folder_of(const fs::path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

// Deletes itself unless it has been renamed.
class PartialFile {
 public:
  explicit PartialFile(const fs::path& folder) {
    std::random_device random;
    // Another process may take it for abandoned before it is locked.
    for (struct stat status{}; status.st_nlink == 0;) {
      path_ = folder /
              fmt::format("{}{:08x}{:08x}{}", kPartialPrefix, random(), random(), kPartialSuffix);
      file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
      if (!file_.is_open()) fail_to_write(errno);
      flock(file_.get(), LOCK_EX);  // Where there are no locks, nothing is taken for abandoned.
      if (fstat(file_.get(), &status) != 0) break;
    }
  }
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile() {
    if (!path_.empty()) unlink(path_.c_str());
  }

  // Some file systems have no permissions, which is no reason to fail.
  void try_to_set(fs::perms permissions) { fchmod(file_.get(), static_cast<mode_t>(permissions)); }

  void append(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      const ssize_t written = write(file_.get(), bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) fail_to_write(errno);
      if (written > 0) bytes = bytes.subspan(written);
    }
  }

  void become(const fs::path& target) {
    if (fsync(file_.get()) != 0 || rename(path_.c_str(), target.c_str()) != 0) fail_to_write(errno);
    path_.clear();
  }

 private:
  fs::path path_;
  Descriptor file_;
};

void sync_folder(const fs::path& path) {
  const Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Some folders cannot be opened, and some file systems cannot sync one.
  if (!folder.is_open() || fsync(folder.get()) == 0 || errno == EINVAL || errno == ENOTSUP) return;
  fail(Error::Code::kDataLoss, "it is written, but may not outlast a power cut: {}.",
       std::generic_category().message(errno));
}

}  // namespace

void replace_file(const fs::path& path, const std::vector<std::span<const std::byte>>& pieces) {
  if (path.empty()) fail("the path is empty.");
  const fs::path target = behind_links(path);
  std::error_code absent;
  const fs::file_status old = status(target, absent);
  if (is_directory(old)) fail("it is a folder. Name a file in it.");
  if (is_other(old)) fail("it is a pipe or a device. Name a file.");

  PartialFile partial(folder_of(target));
  if (exists(old)) partial.try_to_set(old.permissions());
  for (const std::span<const std::byte> piece : pieces) partial.append(piece);
  partial.become(target);
  sync_folder(folder_of(target));
}

void remove_abandoned_files(const fs::path& path) {
  std::error_code stop;
  for (fs::directory_iterator entry(folder_of(behind_links(path)), stop); entry != end(entry);
       entry.increment(stop)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(kPartialPrefix) || !name.ends_with(kPartialSuffix)) continue;
    const char* partial = entry->path().c_str();
    const Descriptor file(open(partial, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (file.is_open() && flock(file.get(), LOCK_EX | LOCK_NB) == 0) unlink(partial);
  }
}

}  // namespace ebb::io
