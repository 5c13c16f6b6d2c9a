#include "mpi/wire.h"

#include <algorithm>
#include <chrono>
#include <climits>
#include <numeric>
#include <thread>

#include "ir/random.h"
#include "tensor/access.h"
#include "tensor/elements.h"
#include "tensor/fail.h"
#include "tensor/float_mode.h"

namespace ebb::mpi {
namespace {

// The signatures of a rank that makes no exchange.
constexpr uint64_t kFailed = 0, kLeaving = 1;
// MPI counts in ints.
constexpr int64_t kLargestMessage = int64_t{1} << 30;

uint64_t signature_of(const std::string& what) {
  uint64_t hash = what.size();
  for (const char c : what) hash = ir::mix(hash + static_cast<unsigned char>(c));
  return hash | 2U;
}

// MPI's default handler ends the job on an error, so its calls are not checked.
template <class Start>
void start_in_pieces(int64_t bytes, std::vector<MPI_Request>& requests, const Start& start) {
  for (int64_t done = 0; done < bytes; done += kLargestMessage) {
    start(done, static_cast<int>(std::min(kLargestMessage, bytes - done)),
          &requests.emplace_back());
  }
}

MPI_Datatype summable(DType dtype) {
  if (dtype == DType::kFloat32) return MPI_FLOAT;
  if (dtype == DType::kFloat64) return MPI_DOUBLE;
  return dtype == DType::kInt32 ? MPI_INT32_T : MPI_INT64_T;
}

// Of the items of two descriptions, those in which they first differ.
std::pair<std::string, std::string> first_difference(const std::string& a, const std::string& b) {
  const auto same = static_cast<size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  const size_t mark = same < 2 ? std::string::npos : a.rfind("; ", same - 2);
  const size_t begin = mark == std::string::npos ? 0 : mark + 2;
  const auto item = [&](const std::string& text) {
    return text.substr(begin, text.find("; ", same + 1) - begin);
  };
  return {item(a), item(b)};
}

}  // namespace

Wire::Wire() {
  MPI_Comm_dup(MPI_COMM_WORLD, &ranks_);
  MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(ranks_, &rank_);
  MPI_Comm_size(ranks_, &size_);
}

int Wire::ranks_on_this_machine() const {
  MPI_Comm here = MPI_COMM_NULL;
  MPI_Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &here);
  int count = 1;
  MPI_Comm_size(here, &count);
  MPI_Comm_free(&here);
  return count;
}

// MPI moves data only while it is being called, and its own waits spin for as long as they take.
void Wire::complete(std::vector<MPI_Request> requests) const {
  using namespace std::chrono_literals;
  constexpr int kPollsInARow = 16;
  const auto start = std::chrono::steady_clock::now();
  for (int done = 0;;) {
    for (int poll = 0; poll < kPollsInARow; ++poll) {
      MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
      if (done != 0) return;
    }
    if (awaited && std::chrono::steady_clock::now() - start < 200ms) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(200us);
    }
  }
}

std::vector<Wire::Header> Wire::all_headers(Header own) {
  std::vector<Header> all(size_);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, ranks_, &request);
  complete({request});
  return all;
}

std::vector<std::string> Wire::all_texts(const std::string& own) {
  const int length = static_cast<int>(std::min<size_t>(own.size(), INT_MAX / size_));
  std::vector<int> lengths(size_), starts(size_);
  MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, ranks_);
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::string joined(starts.back() + lengths.back(), ' ');
  MPI_Allgatherv(own.data(), length, MPI_CHAR, joined.data(), lengths.data(), starts.data(),
                 MPI_CHAR, ranks_);
  std::vector<std::string> texts(size_);
  for (int rank = 0; rank < size_; ++rank) texts[rank] = joined.substr(starts[rank], lengths[rank]);
  return texts;
}

std::vector<int64_t> Wire::agree(const std::string& what, int64_t number) {
  const std::vector<Header> all = all_headers({signature_of(what), number});
  const auto first = [&](const auto& is_so) {
    return static_cast<int>(std::ranges::find_if(all, is_so, &Header::signature) - all.begin());
  };
  const int other = first([&](uint64_t signature) { return signature != all[0].signature; });
  if (other == size_) {
    std::vector<int64_t> numbers(size_);
    std::ranges::transform(all, numbers.begin(), &Header::number);
    return numbers;
  }

  const std::vector<std::string> texts = all_texts(what);
  if (const int rank = first([](uint64_t one) { return one == kFailed; }); rank < size_) {
    fail(Error::Code::kUnavailable, "the run failed on rank {}: {}", rank, texts[rank]);
  }
  if (const int rank = first([](uint64_t one) { return one == kLeaving; }); rank < size_) {
    fail(Error::Code::kUnavailable, "rank {} has ended, so it cannot take part.", rank);
  }
  const auto [on_first, on_other] = first_difference(texts[0], texts[other]);
  fail(
      "the ranks disagree: rank 0 has {}, but rank {} has {}. All must make the same runs, on the "
      "same shapes.",
      on_first, other, on_other);
}

void Wire::report_failure(const std::string& why) {
  const std::vector<Header> all = all_headers({kFailed, 0});
  if (std::ranges::count(all, kFailed, &Header::signature) < size_) all_texts(why);
}

void Wire::leave() {
  while (std::ranges::count(all_headers({kLeaving, 0}), kLeaving, &Header::signature) < size_) {
    all_texts("");
  }
}

Tensor Wire::allocate(DType dtype, const Shape& shape) {
  try {
    return TensorAccess::uninitialized(dtype, shape);
  } catch (const std::exception& error) {
    report_failure(error.what());
    throw;
  }
}

Tensor Wire::all_reduce_sum(const Tensor& x, const std::string& what) {
  const DefaultFloatMode float_mode;
  Tensor sum = allocate(x.dtype(), x.shape());
  agree(what);
  const std::byte* from = x.bytes().data();
  const std::span<std::byte> to = sum.mutable_bytes();
  std::vector<MPI_Request> requests;
  start_in_pieces(std::ssize(to), requests, [&](int64_t at, int bytes, MPI_Request* request) {
    MPI_Iallreduce(from + at, &to[at], bytes / static_cast<int>(size_of(x.dtype())),
                   summable(x.dtype()), MPI_SUM, ranks_, request);
  });
  complete(std::move(requests));
  return sum;
}

Tensor Wire::all_gather(const Tensor& x, const std::string& what) {
  std::vector<int64_t> dims = x.shape().to_vector();
  const std::vector<int64_t> rows = agree(what, dims[0]);
  dims[0] = std::reduce(rows.begin(), rows.end());
  const int64_t row_bytes =
      std::reduce(dims.begin() + 1, dims.end(), int64_t{size_of(x.dtype())}, std::multiplies());
  if (std::max(dims[0], row_bytes) > INT_MAX) {
    fail(Error::Code::kResourceExhausted,
         "it would gather {} rows of {} bytes, but MPI allows at most {} of either.", dims[0],
         row_bytes, INT_MAX);
  }
  Tensor all = allocate(x.dtype(), Shape(dims));
  agree(what);
  if (all.size() == 0) return all;

  const std::vector<int> counts(rows.begin(), rows.end());
  std::vector<int> starts(size_);
  std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
  MPI_Datatype row = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(static_cast<int>(row_bytes), MPI_BYTE, &row);
  MPI_Type_commit(&row);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallgatherv(x.bytes().data(), counts[rank_], row, all.mutable_bytes().data(), counts.data(),
                  starts.data(), row, ranks_, &request);
  complete({request});
  MPI_Type_free(&row);
  return all;
}

Tensor Wire::broadcast(const Tensor& x, int root, const std::string& what) {
  Tensor value = allocate(x.dtype(), x.shape());
  const std::span<std::byte> memory = value.mutable_bytes();
  if (rank_ == root) std::ranges::copy(x.bytes(), memory.begin());
  agree(what);
  std::vector<MPI_Request> requests;
  start_in_pieces(std::ssize(memory), requests, [&](int64_t at, int bytes, MPI_Request* request) {
    MPI_Ibcast(&memory[at], bytes, MPI_BYTE, root, ranks_, request);
  });
  complete(std::move(requests));
  return value;
}

Tensor Wire::transfer(const Peers::Transfer& transfer, const Tensor& value) {
  const bool sends = rank_ == transfer.from;
  const bool receives = std::ranges::binary_search(transfer.to, rank_);
  const auto pass = [&](std::span<const std::byte> from, std::span<std::byte> into) {
    std::vector<MPI_Request> requests;
    for (const int to : transfer.to) {
      start_in_pieces(std::ssize(from), requests, [&](int64_t at, int bytes, MPI_Request* request) {
        MPI_Isend(&from[at], bytes, MPI_BYTE, to, 0, ranks_, request);
      });
    }
    start_in_pieces(std::ssize(into), requests, [&](int64_t at, int bytes, MPI_Request* request) {
      MPI_Irecv(&into[at], bytes, MPI_BYTE, transfer.from, 0, ranks_, request);
    });
    complete(std::move(requests));
  };

  const std::vector<int64_t> own_dims = sends ? value.shape().to_vector() : std::vector<int64_t>();
  const int64_t axes = agree(transfer.what, std::ssize(own_dims))[transfer.from];
  std::vector<int64_t> dims(receives ? axes : 0);
  pass(std::as_bytes(std::span(own_dims)), std::as_writable_bytes(std::span(dims)));
  Tensor received = receives ? allocate(transfer.dtype, Shape(dims)) : Tensor();
  agree(transfer.what);
  if (sends) pass(value.bytes(), {});
  if (receives) pass({}, received.mutable_bytes());
  return received;
}

}  // namespace ebb::mpi
