#include "backends/cuda/runtime/disk_cache.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace ebb::cuda {
namespace {

namespace fs = std::filesystem;

struct KernelCache : testing::Test {
  void TearDown() override { fs::remove_all(folder); }
  fs::path only_file() const { return fs::directory_iterator(folder)->path(); }

  const fs::path folder = fs::path(testing::TempDir()) / ("ebb-cache-" + std::to_string(getpid()));
  const DiskCache cache{folder, 300};
};

TEST_F(KernelCache, GivesBackWhatAnotherKept) {
  const std::string code("\0code\n\xFF", 7);
  EXPECT_EQ(cache.find("source"), std::nullopt);
  cache.insert("source", code);
  EXPECT_EQ(DiskCache(folder).find("source"), code);
  EXPECT_EQ(cache.find("source "), std::nullopt);
}

TEST_F(KernelCache, IgnoresAnyDamagedEntry) {
  cache.insert("source", "some machine code");
  const fs::path file = only_file();
  for (uintmax_t at = 0, size = fs::file_size(file); at < size; ++at) {
    cache.insert("source", "some machine code");
    std::fstream(file, std::ios::in | std::ios::out)
        .seekp(static_cast<std::streamoff>(at))
        .put('#');
    EXPECT_EQ(cache.find("source"), std::nullopt) << "changed at " << at;
    fs::resize_file(file, at);
    EXPECT_EQ(cache.find("source"), std::nullopt) << "cut at " << at;
  }
}

TEST_F(KernelCache, DropsTheLeastRecentlyUsedAndNothingElse) {
  const std::string code(100, 'x');
  for (const char* key : {"a", "b", "c"}) cache.insert(key, code);
  std::ofstream(folder / "notes.txt") << code << code << code;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    fs::last_write_time(entry, entry.last_write_time() - std::chrono::hours(1));
  }
  cache.find("a");
  cache.find("c");
  cache.trim();
  EXPECT_EQ(cache.find("a"), code);
  EXPECT_EQ(cache.find("b"), std::nullopt);
  EXPECT_TRUE(fs::exists(folder / "notes.txt"));
}

TEST_F(KernelCache, DoesWithoutAFolderThatItCannotWrite) {
  std::ofstream(folder) << "a file in the way";
  for (const DiskCache& useless : {cache, DiskCache({})}) {
    useless.insert("source", "code");
    useless.trim();
    EXPECT_EQ(useless.find("source"), std::nullopt);
  }
}

}  // namespace
}  // namespace ebb::cuda
