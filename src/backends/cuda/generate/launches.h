// From steps in a row to a graph of launches.
#pragma once

#include "backends/cuda/generate/step.h"

namespace ebb::cuda {

/// The source of one kernel, which needs only its headers.
struct KernelSource {
  std::string name, text;
  std::set<std::string> headers;
  int64_t shared_bytes;
};

struct Launch {
  int kernel = -1;  ///< Among the sources; or else there is a `call`.
  std::shared_ptr<const LibraryCall> call;
  int64_t blocks = 1;
  std::vector<Address> arguments;
  std::vector<int> after;  ///< The earlier launches that it must wait for.
  std::string summary;
};

struct Launches {
  std::vector<KernelSource> sources;  ///< No two are the same.
  std::vector<Launch> launches;
};

/// Light steps that follow one another become one launch: a chain.
Launches make_launches(const std::vector<Step>& steps);

}  // namespace ebb::cuda
