# What the Makefile and CMakeLists.txt both need to know. CMake reads these lines as plain lists.
FOLDERS := base nn audio midi train tasks api
# A folder compiles as one unit, without these: they have flags of their own, or another version.
ALONE := %_stb.cpp tasks/shipped.cpp base/workers.cpp
# stb's decoder leaves its loops to the compiler.
FLAGS_vorbis := -O3
FLAGS_avx2 := -mavx2 -mfma
FLAGS_avx512 := -mavx512f -mavx512dq -mavx512bw -mavx512vl
