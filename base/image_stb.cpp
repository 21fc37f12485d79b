#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/image.h>

#include <memory>

#if __has_include(<stb/stb_image_write.h>)
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC  // A host program may have its own copy.
#define STBI_WRITE_NO_STDIO
#include <stb/stb_image_write.h>
#endif

namespace neuma {

void check_png_available(const std::string& path) {
  if (png_available()) return;
  fail(path, ": this build cannot write PNG; install libstb-dev or run `make deps`, then `make`");
}

#ifdef STB_IMAGE_WRITE_IMPLEMENTATION

bool png_available() { return true; }

void write_png(const std::string& path, const Image& image) {
  static_assert(sizeof(Color) == 3);
  int size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> bytes(
      stbi_write_png_to_mem(&image(0, 0).red, 0, image.width(), image.height(), 3, &size), free);
  if (!bytes) fail(path, ": not enough memory to compress the picture");
  write_file(path, std::string_view(reinterpret_cast<const char*>(bytes.get()), size));
}

#else

bool png_available() { return false; }
void write_png(const std::string& path, const Image& /*image*/) { check_png_available(path); }

#endif

}  // namespace neuma
