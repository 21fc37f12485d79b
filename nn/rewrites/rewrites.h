// Rewrites choose how a graph is computed. They change a program's own copy of it, never the model
// or its file, and the results only by rounding. `Model::rewrites` turns them off.
#pragma once

#include <neuma/base/function_ref.h>
#include <neuma/nn/model.h>

namespace neuma::nn {

/// What a program is for.
struct Purpose {
  std::size_t batch = 1;  // The most samples in a run.
  std::size_t time = 1;   // The most steps, for inputs of any length and in a stream.
  bool training = false;
  bool stream = false;    // Each run goes on from where the last one ended.
  bool firmware = false;  // Every layer must keep its static `run`.
};

/// A graph on its way to a program. As in a graph, node n makes value `inputs + n`.
struct Draft {
  struct Node : Graph::Node {
    std::size_t origin;  // Its number in the model's graph.
    bool built_in;       // Not so a class of the user's that derives from a built-in one.
    std::vector<const float*> weights;
  };
  /// Weights that a rewrite computes from the model's, and again whenever those change.
  struct Derived {
    virtual ~Derived() = default;
    virtual void compute() = 0;
  };

  /// Takes the model's first `count` nodes.
  Draft(const Model& source, std::size_t count, const Purpose& use);

  const Model* model;
  Purpose purpose;
  std::size_t inputs;
  std::vector<Shape> shapes;
  std::vector<Node> nodes;
  std::vector<std::unique_ptr<Derived>> derived;

  /// How many inputs of nodes each value feeds.
  std::vector<std::size_t> count_uses() const;
  /// The most rows that a value has in a run.
  std::size_t rows_of(Graph::Value v) const;
  /// If node n + 1 begins with x W + b, and W follows node n's weights, the outputs of that; else
  /// 0.
  std::size_t units_after(std::size_t n) const;
  /// Makes node n a layer that ends with that product. True if node n + 1 has nothing left to do.
  bool take_product_after(std::size_t n, AnyLayer layer);
  /// Calls `rewrite(n)` for each built-in node n whose output is the only input of a built-in node
  /// n + 1, and of no other. If it returns true, node n now does the work of both, and node n + 1
  /// goes.
  void for_pairs(FunctionRef<bool(std::size_t)> rewrite);
  /// Node n now does the work of the `count` nodes after it too, so they go.
  void absorb_after(std::size_t n, std::size_t count);
};

/// Element (k, column) of a packed matrix of `depth` rows, which may hold 16-bit floats.
float packed_weight(const float* matrix, bool half, std::size_t depth, std::size_t k,
                    std::size_t column);

/// These apply those below. The second has those that only training takes, so that a program that
/// never trains links none of them.
void rewrite(Draft& draft);
void rewrite_for_training(Draft& draft);

/// An embedding and the product that follows it become one table.
void project_embeddings(Draft& draft);
/// In training, so do a dense layer or a sum of embeddings and the product after it.
void merge_products(Draft& draft);
/// A transposed convolution multiplies its input by each tap, and none of the zeros between steps.
void take_transposed_taps(Draft& draft);
void train_transposed_taps(Draft& draft);
/// In inference, a batch norm goes into the weights of the dense layer or convolution before it.
void fold_batch_norms(Draft& draft);
/// In training, a convolution of width 3 in time takes two thirds of the multiplications.
void use_winograd(Draft& draft);
/// In inference on samples, a run of narrow layers becomes one node, with time in the lanes.
void fuse_narrow_layers(Draft& draft);
/// There, too, a small LSTM or GRU takes a block of steps in one call, with its sums in registers.
void fuse_small_cells(Draft& draft);
/// A stream's single steps through a recurrent layer alternate the order of its two products.
void order_recurrent_products(Draft& draft);
/// In inference, an activation runs in the call of the product before it.
void fuse_activations(Draft& draft);

}  // namespace neuma::nn
