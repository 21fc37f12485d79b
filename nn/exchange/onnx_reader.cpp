#include <neuma/base/bytes.h>
#include <neuma/base/files.h>
#include <neuma/base/half.h>
#include <neuma/base/system.h>
#include <neuma/nn/exchange/onnx_reader.h>

namespace neuma::nn::onnx {
namespace {

constexpr int deepest_graph = 32;
constexpr Int most_fields = 1 << 22;

[[noreturn]] void refuse_damage() { fail("not an ONNX file, or one that is damaged or cut off"); }

std::string_view take_bytes(std::string_view& bytes, std::uint64_t count) {
  if (count > bytes.size()) refuse_damage();
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

/// `size` bytes or, if that is 0, a number of seven bits a byte.
std::uint64_t take_number(std::string_view& bytes, int size = 0) {
  if (size > 0) return read_unsigned(take_bytes(bytes, size).data(), size, Endian::little);
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<unsigned char>(take_bytes(bytes, 1)[0]);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  refuse_damage();
}

/// Walks over the fields of a message.
struct Field {
  std::string_view rest;
  std::uint64_t number = 0, value = 0;
  std::string_view bytes;
  bool has_bytes = false;

  bool next() {
    if (rest.empty()) return false;
    const std::uint64_t key = take_number(rest), wire = key & 7;
    number = key >> 3;
    if (number == 0 || (wire > 2 && wire != 5)) refuse_damage();
    value = take_number(rest, wire == 1 ? 8 : wire == 5 ? 4 : 0);
    has_bytes = wire == 2;
    bytes = has_bytes ? take_bytes(rest, value) : "";
    return true;
  }
  Int integer() const { return static_cast<Int>(value); }
  /// A repeated number comes in a field of its own, or packed with others.
  void for_numbers(int size, FunctionRef<void(std::uint64_t)> take) const {
    if (!has_bytes) take(value);
    for (std::string_view packed = bytes; !packed.empty();) take(take_number(packed, size));
  }
};

float single_from(std::uint64_t bits) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

/// The numbers of the fields are those of onnx.proto.
class Parser {
 public:
  StoredModel model(std::string_view bytes) {
    StoredModel m;
    bool has_graph = false;
    for (Field f{bytes}; next(f);) {
      if (f.number == 2) m.producer = f.bytes;
      if (f.number == 7) m.graph = graph(f.bytes, 0);
      if (f.number == 14 && find(f.bytes, 1).bytes == "sample_rate")
        m.sample_rate = find(f.bytes, 2).bytes;
      if (f.number == 25) m.functions.push_back(function(f.bytes));
      const std::string_view domain = f.number == 8 ? find(f.bytes, 1).bytes : "other";
      if (domain.empty() || domain == "ai.onnx") m.opset = find(f.bytes, 2).integer();
      has_graph = has_graph || f.number == 7;
    }
    if (!has_graph) refuse_damage();
    return m;
  }

 private:
  /// Each field that is kept takes far more memory than it took in the file, so they are counted.
  void count() {
    if (++fields_ > most_fields) fail("its graph is over the limit of ", most_fields, " entries");
  }
  bool next(Field& field) {
    count();
    return field.next();
  }
  /// The last field of that number. Its own number is 0 if there is none.
  Field find(std::string_view message, std::uint64_t number) {
    Field found;
    for (Field f{message}; next(f);) found = f.number == number ? f : found;
    return found;
  }
  void append(Ints& list, const Field& field) {
    field.for_numbers(0, [&](std::uint64_t value) {
      count();
      list.push_back(static_cast<Int>(value));
    });
  }

  StoredTensor tensor(std::string_view bytes) {
    StoredTensor t{.message = bytes};
    for (Field f{bytes}; f.next();) {
      if (f.number == 1) append(t.shape, f);
      if (f.number == 2) t.type = f.integer();
      if (f.number == 8) t.name = f.bytes;
      if (f.number == 9) t.raw = f.bytes;
      if (f.number == 14) t.is_external = f.value == 1;
      const std::string_view key = f.number == 13 ? find(f.bytes, 1).bytes : "";
      if (key == "location") t.location = find(f.bytes, 2).bytes;
      if (key == "offset") t.offset = find(f.bytes, 2).bytes;
      if (key == "length") t.length = find(f.bytes, 2).bytes;
    }
    return t;
  }

  Declaration declaration(std::string_view bytes) {
    const std::string_view type = find(find(bytes, 2).bytes, 1).bytes;
    const Field shape = find(type, 2);
    Declaration d{find(bytes, 1).bytes, find(type, 1).integer(), shape.number != 0};
    for (Field f{shape.bytes}; next(f);) {
      if (f.number != 1) continue;
      const Field size = find(f.bytes, 1);
      d.shape.push_back(size.number != 0 && size.integer() >= 0 ? size.integer() : -1);
      d.size_names.push_back(find(f.bytes, 2).bytes);
    }
    return d;
  }

  Attribute attribute(std::string_view bytes, int depth) {
    Attribute a;
    for (Field f{bytes}; next(f);) {
      if (f.number == 1) a.name = f.bytes;
      if (f.number == 21) a.refers_to = f.bytes;
      if (f.number == 3 || f.number == 8) append(a.integers, f);
      if (f.number == 4 || f.number == 9) a.texts.push_back(f.bytes);
      if (f.number == 5) a.tensors.push_back(tensor(f.bytes));
      if (f.number == 6) a.graphs.push_back(graph(f.bytes, depth + 1));
      if (f.number == 2 || f.number == 7)
        f.for_numbers(4, [&](std::uint64_t bits) { a.reals.push_back(single_from(bits)); });
    }
    return a;
  }

  Node node(std::string_view bytes, int depth) {
    Node n;
    for (Field f{bytes}; next(f);) {
      if (f.number == 1) n.inputs.push_back(f.bytes);
      if (f.number == 2) n.outputs.push_back(f.bytes);
      if (f.number == 3) n.name = f.bytes;
      if (f.number == 4) n.type = f.bytes;
      if (f.number == 5) n.attributes.push_back(attribute(f.bytes, depth));
      if (f.number == 7 && f.bytes != "ai.onnx") n.domain = f.bytes;
    }
    return n;
  }

  StoredGraph graph(std::string_view bytes, int depth) {
    if (depth > deepest_graph) fail("its graphs nest more than ", deepest_graph, " deep");
    StoredGraph g;
    for (Field f{bytes}; next(f);) {
      if (f.number == 1) g.nodes.push_back(node(f.bytes, depth));
      if (f.number == 5) g.initializers.push_back(tensor(f.bytes));
      if (f.number == 11) g.inputs.push_back(declaration(f.bytes));
      if (f.number == 12) g.outputs.push_back(declaration(f.bytes));
      if (f.number == 15) fail("sparse tensors are not supported");
    }
    return g;
  }

  StoredFunction function(std::string_view bytes) {
    StoredFunction own;
    for (Field f{bytes}; next(f);) {
      if (f.number == 1) own.head.type = f.bytes;
      if (f.number == 4) own.head.inputs.push_back(f.bytes);
      if (f.number == 5) own.head.outputs.push_back(f.bytes);
      if (f.number == 7) own.nodes.push_back(node(f.bytes, 0));
      if (f.number == 10) own.head.domain = f.bytes;
      if (f.number == 11) own.head.attributes.push_back(attribute(f.bytes, 0));
    }
    return own;
  }

  Int fields_ = 0;
};

/// A type of ONNX: its name in safetensors, its bytes, and the field that lists its values.
struct Encoding {
  Int number;
  std::string_view name;
  int size;
  std::uint64_t field;

  double decode(std::uint64_t bits) const {
    const int unused = 64 - 8 * size;
    if (name == "F32") return single_from(bits);
    if (name[0] == 'I') return static_cast<double>(static_cast<Int>(bits << unused) >> unused);
    if (name == "F64") return std::bit_cast<double>(bits);
    if (name == "F16") return from_half(static_cast<std::uint16_t>(bits));
    return name == "BF16" ? single_from(bits << 16) : static_cast<double>(bits);
  }
};

constexpr Encoding encodings[] = {{1, "F32", 4, 4},   {2, "U8", 1, 5},    {3, "I8", 1, 5},
                                  {4, "U16", 2, 5},   {5, "I16", 2, 5},   {6, "I32", 4, 5},
                                  {7, "I64", 8, 7},   {9, "BOOL", 1, 5},  {10, "F16", 2, 5},
                                  {11, "F64", 8, 10}, {12, "U32", 4, 11}, {13, "U64", 8, 11},
                                  {16, "BF16", 2, 5}};

const Encoding& encoding_of(Int number) {
  for (const Encoding& encoding : encodings) {
    if (encoding.number == number) return encoding;
  }
  fail(
      "only tensors of real numbers, whole numbers and truth values are supported, not ONNX's "
      "type ",
      number);
}

std::string external_bytes(const StoredTensor& tensor, const std::string& folder, Int size) {
  const std::string location(tensor.location), name = cat('"', printable(location), '"');
  if (folder.empty())
    fail("its values are in the file ", name, ", so the model must be a file too");
  const std::string path = join_path(folder, location);
  bool stays = !location.empty() && location[0] != '/' &&
               location.find_first_of(std::string_view(":\\\0", 3)) == std::string::npos;
  for (const std::string& part : split(location, '/')) stays = stays && part != "..";
  if (stays && !exists(path)) fail("its values are in ", name, ", which is not beside the model");
  if (!stays || !holds(folder, path) || status_of(path).kind != FileStatus::Kind::file)
    fail("its values are in ", name, ", which is not a file in the model's own folder");
  const Int offset = tensor.offset.empty() ? 0 : parse_integer(tensor.offset).value_or(-1);
  InputFile file(path);
  if (offset < 0 || std::cmp_greater(offset, file.size()) ||
      std::cmp_greater(size, file.size() - offset) ||
      (!tensor.length.empty() && parse_integer(tensor.length) != size))
    fail(name, " does not have its ", counted(size, "byte"), " at that place");
  std::string bytes(size, '\0');
  file.seek(offset);
  bytes.resize(file.read(bytes));
  return bytes;
}

}  // namespace

StoredModel read_model(std::string_view bytes) {
  if (bytes.empty()) fail("the file is empty");
  if (bytes.starts_with("version https://git-lfs"))
    fail("this is a Git LFS pointer, not the model itself; `git lfs pull` fetches that");
  return Parser().model(bytes);
}

Type type_of(Int number) {
  const std::string_view name = encoding_of(number).name;
  return name == "BOOL" ? Type::truth : name[0] == 'I' || name[0] == 'U' ? Type::whole : Type::real;
}

Int type_number(std::string_view name) {
  for (const Encoding& encoding : encodings) {
    if (encoding.name == name) return encoding.number;
  }
  fail("tensors of the type ", printable(name), " are not supported");
}

Lazy values_of(const StoredTensor& tensor, const std::string& folder, Budget& budget) {
  const Encoding& encoding = encoding_of(tensor.type);
  const Int size = size_of(tensor.shape);
  budget.take_weights(size);
  const std::string external =
      tensor.is_external ? external_bytes(tensor, folder, size * encoding.size) : "";
  std::vector<Element> values;
  const auto take = [&](std::uint64_t bits) {
    if (std::ssize(values) == size)
      fail("it has more values than the shape ", text_of(tensor.shape));
    values.emplace_back(encoding.decode(bits));
  };
  if (tensor.is_external || tensor.raw) {
    const Field all{.bytes = tensor.is_external ? external : *tensor.raw, .has_bytes = true};
    values.reserve(std::min<std::size_t>(all.bytes.size() / encoding.size, size));
    all.for_numbers(encoding.size, take);
  } else {
    const bool is_fixed = encoding.field == 4 || encoding.field == 10;
    for (Field f{tensor.message}; f.next();) {
      if (f.number == encoding.field) f.for_numbers(is_fixed ? encoding.size : 0, take);
    }
  }
  if (std::ssize(values) < size) fail("it has fewer values than the shape ", text_of(tensor.shape));
  return {tensor.shape, std::move(values), type_of(tensor.type)};
}

}  // namespace neuma::nn::onnx
