#include "ebb/eigen.h"

#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "tensor/refusal.h"

namespace ebb {
namespace {

template <class T>
concept ViewableAsMatrix = requires(T&& tensor) {
  as_eigen_matrix<float>(std::forward<T>(tensor));
};
template <class T>
concept ViewableAsTensor = requires(T&& tensor) {
  as_eigen_tensor<float, 2>(std::forward<T>(tensor));
};
static_assert(ViewableAsMatrix<Tensor&> && !ViewableAsMatrix<Tensor>);
static_assert(ViewableAsTensor<const Tensor&> && !ViewableAsTensor<const Tensor>);

TEST(Eigen, ViewsReadTheTensorsOwnMemoryInRowMajorOrder) {
  const Tensor matrix({2, 3}, {1.0F, 2.0F, 3.0F, 4.0F, 5.0F, 6.0F});
  const auto view = as_eigen_matrix<float>(matrix);
  EXPECT_EQ(view.data(), matrix.values<float>().data());
  EXPECT_EQ(view.cols(), 3);
  EXPECT_EQ(view(1, 0), 4);

  const Tensor cube({2, 1, 3}, {1, 2, 3, 4, 5, 6});
  const auto cells = as_eigen_tensor<int32_t, 3>(cube);
  EXPECT_EQ(cells.data(), cube.values<int32_t>().data());
  EXPECT_EQ(cells(1, 0, 1), 5);
}

TEST(Eigen, ViewsScalarsEmptyTensorsAndRows) {
  const Tensor scalar(2.5), empty = Tensor::zeros(DType::kFloat32, {0, 3});
  const Tensor last_row = Tensor({2, 2}, {1.0F, 2.0F, 3.0F, 4.0F}).rows(1, 2);
  EXPECT_EQ((as_eigen_tensor<double, 0>(scalar)()), 2.5);
  EXPECT_EQ(as_eigen_matrix<float>(empty).rows(), 0);
  EXPECT_EQ(as_eigen_matrix<float>(empty).cols(), 3);
  EXPECT_EQ(as_eigen_matrix<float>(last_row)(0, 1), 4);
}

TEST(Eigen, AViewOfAnotherDTypeOrRankIsAnError) {
  static const Tensor kVector({2}, {1.0F, 2.0F}), kNothing;
  test::expect_refusals({
      {[] { as_eigen_matrix<float>(kVector); },
       "as_eigen_matrix: the view is of float32 with rank 2, but the Tensor is float32[2]."},
      {[] { as_eigen_tensor<double, 1>(kVector); },
       "as_eigen_tensor: the view is of float64 with rank 1, but the Tensor is float32[2]."},
      {[] { as_eigen_matrix<float>(kNothing); },
       "as_eigen_matrix: the view is of float32 with rank 2, but the Tensor holds nothing."},
  });
}

TEST(Eigen, CopiesEitherStorageOrderAndExpressions) {
  const Eigen::MatrixXi m{{1, 2, 3}, {4, 5, 6}};
  const std::pair<Tensor, std::string> copies[] = {
      {from_eigen(m), "int32[2,3] [[1, 2, 3], [4, 5, 6]]"},
      {from_eigen(m.transpose()), "int32[3,2] [[1, 4], [2, 5], [3, 6]]"},
      {from_eigen(m.array() > 2), "bool[2,3] [[false, false, true], [true, true, true]]"},
      {from_eigen(m.row(1)), "int32[3] [4, 5, 6]"},
      {from_eigen(m.col(1)), "int32[2] [2, 5]"},
      {from_eigen(m.leftCols(1)), "int32[2,1] [[1], [4]]"},
  };
  for (const auto& [copy, printed] : copies) EXPECT_EQ(to_string(copy), printed);
  EXPECT_EQ(from_eigen(Eigen::MatrixXi(0, 3)).shape(), Shape({0, 3}));
}

}  // namespace
}  // namespace ebb
