# The library alone, as the static and position-independent target neuma::static, for projects that
# use FetchContent or add_subdirectory. The Makefile builds the command, the examples and the tests.
cmake_minimum_required(VERSION 3.18)
project(neuma CXX)
if(MSVC)
  message(FATAL_ERROR "neuma needs GCC or Clang")
endif()

file(STRINGS scripts/library.mk settings REGEX " := ")
foreach(setting IN LISTS settings)
  string(REGEX REPLACE " (:= )?" ";" words "${setting}")
  list(POP_FRONT words name)
  set(${name} ${words})
endforeach()
list(JOIN ALONE "|" alone)
string(REPLACE "%" "" alone "${alone}")

list(TRANSFORM FOLDERS APPEND "/*" OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE files RELATIVE "${PROJECT_SOURCE_DIR}" ${patterns})
set(made "${PROJECT_BINARY_DIR}/made")

# Writes a file that only includes `source`, and adds it to a list.
function(forward name source list)
  file(CONFIGURE OUTPUT "${made}/${name}" CONTENT "#include \"${PROJECT_SOURCE_DIR}/${source}\"\n" @ONLY)
  set(${list} ${${list}} "${made}/${name}" PARENT_SCOPE)
endfunction()

# The compiler says what it builds for, which in a cross build is not this machine.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" NEUMA_X86_64)
check_cxx_symbol_exists(__aarch64__ "" NEUMA_AARCH64)
set(sets baseline)
if(NEUMA_X86_64)
  list(APPEND sets avx2 avx512)
  list(APPEND FLAGS_avx2 $<$<BOOL:${MINGW}>:-Wa,-muse-unaligned-vector-move>)
  list(APPEND FLAGS_avx512 ${FLAGS_avx2})
elseif(NEUMA_AARCH64)
  list(APPEND sets neon)
endif()

foreach(file IN LISTS files)
  if(file MATCHES "/neuma\\.h$")
    forward(neuma/neuma.h ${file} headers)
  endif()
  if(file MATCHES "\\.h$")
    forward(neuma/${file} ${file} headers)
  elseif(file MATCHES "\\.simd\\.cpp$")
    foreach(set IN LISTS sets)
      forward(${set}/${file} ${file} kernels_${set})
    endforeach()
  elseif(file MATCHES "\\.cpp$")
    list(APPEND sources ${file})
    if(NOT file MATCHES "${alone}")
      get_filename_component(folder ${file} DIRECTORY)
      string(MAKE_C_IDENTIFIER ${folder} unit)
      set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${unit})
    endif()
  elseif(file MATCHES "([^/]*)\\.safetensors$")
    string(APPEND shipped "MODEL(${CMAKE_MATCH_1})")
  endif()
endforeach()

add_library(neuma STATIC ${sources})
add_library(neuma::static ALIAS neuma)
add_library(neuma::neuma ALIAS neuma)
foreach(set IN LISTS sets)
  target_sources(neuma PRIVATE ${kernels_${set}})
  # Unoptimised, a kernel would export inline functions that other CPUs cannot run.
  set_source_files_properties(${kernels_${set}} PROPERTIES SKIP_PRECOMPILE_HEADERS ON
    COMPILE_OPTIONS "-O2;-DNEUMA_SET_${set};${FLAGS_${set}}")
endforeach()
set_source_files_properties(audio/vorbis_stb.cpp PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:${FLAGS_vorbis}>)
set_source_files_properties(tasks/shipped.cpp PROPERTIES
  COMPILE_OPTIONS "-DNEUMA_SHIPPED=${shipped};-Wa,-I${PROJECT_SOURCE_DIR}")

# A host's -ffast-math or fused products would change the results.
target_compile_options(neuma PRIVATE $<$<CONFIG:>:-O2> -fno-fast-math -ffp-contract=off -fno-math-errno
  -ffunction-sections -fdata-sections -Wno-psabi $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
target_compile_features(neuma PRIVATE cxx_std_20)
target_precompile_headers(neuma PRIVATE base/precompiled.h)
target_include_directories(neuma PUBLIC "${made}")
target_link_options(neuma INTERFACE "$<IF:$<PLATFORM_ID:Darwin>,LINKER:-dead_strip,LINKER:--gc-sections>")
set_target_properties(neuma PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
find_package(Threads REQUIRED)
target_link_libraries(neuma PUBLIC Threads::Threads)
