#include <neuma/nn/classic/kernel_ridge.h>
#include <neuma/nn/classic/lda.h>
#include <neuma/nn/classic/load.h>
#include <neuma/nn/classic/sparse_ridge.h>
#include <neuma/nn/classic/sparse_svm.h>
#include <neuma/nn/classic/svm.h>
#include <neuma/nn/classic/trees.h>

namespace neuma::nn {

std::unique_ptr<Predictor> load_classic(const Part& part) {
  if (part.kind == "svm") return std::make_unique<Svm>(part);
  if (part.kind == "sparse_svm") return std::make_unique<SparseSvm>(part);
  if (part.kind == "sparse_ridge") return std::make_unique<SparseRidge>(part);
  if (part.kind == "kernel_ridge") return std::make_unique<KernelRidge>(part);
  if (part.kind == "lda") return std::make_unique<Lda>(part);
  if (part.kind == "trees") return std::make_unique<Trees>(part);
  return nullptr;
}

}  // namespace neuma::nn
