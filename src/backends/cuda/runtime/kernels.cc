#include "backends/cuda/runtime/kernels.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <list>
#include <mutex>

#include "backends/cuda/runtime/compiler.h"
#include "backends/cuda/runtime/disk_cache.h"

namespace ebb::cuda {
namespace {

// The most recently used, for any Session in the process. Others last as long as their plans.
class LoadedModules {
 public:
  std::shared_ptr<const Module> find(const Gpu& gpu, const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) {
      return entry.gpu == &gpu && entry.key == key;
    });
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return found->module;
  }

  void insert(const Gpu& gpu, std::string key, std::shared_ptr<const Module> module) {
    constexpr size_t kMostEntries = 256;
    const std::scoped_lock lock(mutex_);
    entries_.push_front({&gpu, std::move(key), std::move(module)});
    if (entries_.size() > kMostEntries) entries_.pop_back();
  }

 private:
  struct Entry {
    const Gpu* gpu;
    std::string key;
    std::shared_ptr<const Module> module;
  };
  std::mutex mutex_;
  std::list<Entry> entries_;
};

// Kernels that are compiled together.
struct Batch {
  std::span<const KernelSource> sources;
  std::string text;
  std::shared_ptr<const Module> module;
  std::string code;
  bool compiled = false;
  std::exception_ptr error;
};

// Large enough to repay starting the compiler, and small enough to give several threads work.
std::vector<Batch> batches_of(std::span<const KernelSource> sources, const std::string& identity) {
  constexpr size_t kBatchBytes = 8 << 10;
  std::vector<Batch> batches;
  while (!sources.empty()) {
    std::set<std::string> headers;
    std::string kernels, text = identity + "#include \"intrinsics.cuh\"\n";
    size_t count = 0;
    for (; count < sources.size() && kernels.size() < kBatchBytes; ++count) {
      kernels += sources[count].text;
      headers.insert(sources[count].headers.begin(), sources[count].headers.end());
    }
    for (const std::string& header : headers) text += "#include \"" + header + "\"\n";
    batches.push_back({sources.first(count), text + kernels});
    sources = sources.subspan(count);
  }
  return batches;
}

void find_or_compile(Batch& batch, const DiskCache& disk, int architecture) try {
  if (std::optional<std::string> kept = disk.find(batch.text)) {
    batch.code = std::move(*kept);
    return;
  }
  batch.code = compile_source(batch.text, architecture);
  batch.compiled = true;
  disk.insert(batch.text, batch.code);
} catch (...) {
  batch.error = std::current_exception();
}

Kernel kernel_in(const std::shared_ptr<const Module>& module, const KernelSource& source) {
  CUfunction function = nullptr;
  expect(driver().cuModuleGetFunction(&function, module->get(), source.name.c_str()),
         "find a kernel");
  expect(driver().cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                     static_cast<int>(source.shared_bytes)),
         "give a kernel its shared memory");
  return {function, source.shared_bytes, module};
}

}  // namespace

std::vector<Kernel> load_kernels(const Gpu& gpu, const std::vector<KernelSource>& sources,
                                 cpu::ThreadPool& pool) {
  static auto& loaded = *new LoadedModules;  // The driver may be gone when statics are destroyed.
  const DiskCache disk = DiskCache::for_user();
  std::vector<Batch> batches = batches_of(sources, compiler_identity(gpu.architecture));
  for (Batch& batch : batches) batch.module = loaded.find(gpu, batch.text);
  pool.run(std::ssize(batches), [&](int64_t i, int /*worker*/) {
    if (!batches[i].module) find_or_compile(batches[i], disk, gpu.architecture);
  });

  const OnGpu scope(gpu);
  std::vector<Kernel> kernels;
  for (Batch& batch : batches) {
    static std::atomic<int64_t> compilations = 0;
    constexpr int64_t kBetweenTrims = 256;
    if (batch.error) std::rethrow_exception(batch.error);
    if (batch.compiled && compilations++ % kBetweenTrims == 0) disk.trim();
    if (!batch.module) {
      CUmodule module = nullptr;
      expect(driver().cuModuleLoadData(&module, batch.code.data()), "load a kernel");
      batch.module = std::make_shared<const Module>(module, Module::deleter_type{&gpu});
      loaded.insert(gpu, std::move(batch.text), batch.module);
    }
    for (const KernelSource& source : batch.sources)
      kernels.push_back(kernel_in(batch.module, source));
  }
  return kernels;
}

}  // namespace ebb::cuda
