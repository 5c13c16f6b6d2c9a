// Writing a file whole or not at all.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

namespace ebb::io {

/// Writes `pieces` to a new file beside `path`, syncs that, and renames it. Whenever this throws or
/// the process dies, `path` is the old file or the new one. It follows a symbolic link, and keeps
/// an old file's permissions.
void replace_file(const std::filesystem::path& path,
                  const std::vector<std::span<const std::byte>>& pieces);

/// Deletes the partial files that processes have left beside `path` by dying in replace_file().
void remove_abandoned_files(const std::filesystem::path& path);

}  // namespace ebb::io
