// Instructions that only some CPUs with AVX-512 have. A kernel gives the same bits without them.
#pragma once

namespace neuma {

enum class Extension { bf16, vnni };

/// For a kernel of `Isa::avx512`.
bool has_extension(Extension extension);
/// With false, the whole process does without them, as an older CPU must. Between computations
/// only.
void allow_extensions(bool allowed);

}  // namespace neuma
