#include <neuma/api/outputs.h>
#include <neuma/audio/reader.h>
#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/system.h>
#include <neuma/midi/file.h>

#include <algorithm>

namespace neuma::api {
namespace {

using namespace std::string_view_literals;

/// A seal is these words, the command, a space, and the file's hash with its own digits as zeros.
constexpr std::string_view seal_start = "written by neuma ";
constexpr std::size_t seal_digits = 16, seal_within = 64;

/// The command that sealed the file. Empty if none did, or the file has changed.
std::string sealer_of(const std::string& path) {
  const FileStatus status = status_of(path);
  if (status.kind != FileStatus::Kind::file || status.size > midi::most_file_bytes) return "";
  std::string bytes = read_file(path, midi::most_file_bytes);
  const std::size_t start = bytes.find(seal_start);
  if (start > seal_within) return "";
  const std::size_t name = start + seal_start.size(), end = bytes.find(' ', name);
  if (end == std::string::npos) return "";
  const std::string stated = bytes.substr(end + 1, seal_digits);
  bytes.replace(end + 1, seal_digits, seal_digits, '0');
  return hexadecimal(hash(bytes)) == stated ? bytes.substr(name, end - name) : "";
}

/// A kind of output, and two marks that the first bytes of every such file have.
struct Kind {
  std::string_view ending, name, start, further;
};

constexpr Kind model_kind = {".safetensors", "a neuma model", "", "\"neuma\":\""};
constexpr Kind tensors_kind = {".safetensors", "the output of an earlier run", "",
                               "\"neuma_outputs\":\""};
constexpr Kind table_kind = {".csv", "a table"};
constexpr Kind music_kind = {".mid", "music as neuma wrote it"};
constexpr Kind playlist_kind = {".m3u", "a playlist as neuma wrote it"};
constexpr Kind marked_kinds[] = {
    {".beats", "a list of beats"},
    {".checkpoint", "a neuma checkpoint", "", "\"neuma_checkpoint\":\""},
    {".h", "a header that neuma wrote", "// Written by neuma "},
    {".html", "a report that neuma wrote", "<!DOCTYPE html>", "default-src 'none'; img-src data:"},
    {".map", "a map that neuma saved", "\x89neuma map\n"},
    {".nam", "a capture that neuma exported", "{", "\"exported_by\":\"neuma\""},
    {".npy", "a NumPy array", "\x93NUMPY"},
    {".onnx", "a network that neuma exported", "\x08", "\x12\x05neuma"},  // Its producer_name.
    {".png", "a PNG picture", "\x89PNG"},
    {".svg", "a chart that neuma drew", "<svg xmlns='http://www.w3.org/2000/svg' width='"},
    // Two channels of 16 bits and no tags, which sets it apart from most recordings.
    {".wav", "sound as neuma writes it", "RIFF", "\4\0\x10\0data"sv}};

const Kind& kind_of(std::string_view path) {
  std::string ending = file_ending(path);
  if (ending == ".htm") ending = ".html";
  if (ending == ".csv" || ending == ".tsv") return table_kind;
  if (ending == ".m3u" || ending == ".m3u8") return playlist_kind;
  if (has_ending(path, midi::file_endings) || ending == ".musicxml") return music_kind;
  const Kind* kind = std::ranges::find(marked_kinds, ending, &Kind::ending);
  return kind != std::end(marked_kinds) ? *kind : model_kind;
}

/// The names in a table's first line, each with a comma after it. Empty if it is no table.
std::string header_of(std::string_view start) {
  constexpr std::string_view separators = "\t,;";
  if (start.find('\0') != std::string_view::npos || start.starts_with('{')) return "";
  const std::vector<std::string> lines = split(without_bom(start), '\n');
  std::string header;
  for (const char c : lower(trim(lines[0])) + ',') {
    if (c != '"' && c != ' ') header += separators.find(c) != std::string_view::npos ? ',' : c;
  }
  const auto has_cells = [&](std::size_t line) {
    return lines[line].find_first_of(separators) != std::string::npos;
  };
  return header.starts_with("file,") || (has_cells(0) && (lines.size() < 3 || has_cells(1)))
             ? header
             : "";
}

/// Tables that people make for neuma to read, and that no command makes for them.
bool lists_labels(std::string_view header) {
  const std::vector<std::string> names = split(header, ',');
  const auto count = [&](const char* name) { return std::ranges::count(names, name); };
  const auto given = count("label") + count("fold");
  return count("file") == 1 && given > 0 && std::ssize(names) == given + 2;
}

/// Of the commands that can read a table.
bool lists_results(std::string_view header) {
  return header.starts_with("file,x,y,cluster,") || header.starts_with("file,output,score,base,") ||
         header.starts_with("fit,epoch,loss,") || header.starts_with("file,group,fold,truth") ||
         (header.starts_with("file,") && header.find(",label,score_") != std::string_view::npos);
}

void check_replaceable(const NamedOutput& output) {
  const std::string& path = output.path;
  const bool holds_tensors = output.command == "run" && &kind_of(path) == &model_kind;
  const Kind& kind = holds_tensors ? tensors_kind : kind_of(path);
  const std::string start = read_start(path, 4096);
  bool is_of_kind = start.starts_with(kind.start) && start.find(kind.further) != std::string::npos;
  bool may_be_input = output.may_be_input, is_result = false;
  if (&kind == &music_kind || &kind == &playlist_kind) {
    const std::string sealer = sealer_of(path);
    is_of_kind = !sealer.empty();
    is_result = sealer == output.command;
  } else if (kind.ending == ".beats") {
    is_of_kind = start.find_first_not_of("0123456789.\t\n") == std::string::npos;
  } else if (kind.ending == ".wav" && output.command == "run") {
    is_of_kind = start.find("ISFT\6\0\0\0neuma\0"sv) != std::string::npos;
  } else if (&kind == &table_kind) {
    const std::string header = header_of(start);
    is_of_kind = !header.empty();
    is_result = lists_results(header);
    may_be_input = may_be_input || lists_labels(header);
  }
  constexpr std::string_view advice = ", so it stays; choose another name, or remove it first";
  if (!is_of_kind) fail(path, ": this file is not ", kind.name, advice);
  if (!may_be_input || is_result) return;
  try {
    if (output.is_earlier_result && output.is_earlier_result()) return;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): what cannot be read is no result.
  }
  fail(path, ": this file looks like an input, and not like an earlier result", advice);
}

std::string folder_of(const std::string& path) { return folder_above(path) + '.'; }

}  // namespace

bool may_name_model(std::string_view path) {
  constexpr std::string_view others[] = {".json", ".txt"};
  return &kind_of(path) == &model_kind && !has_ending(path, others) &&
         !has_ending(path, audio::endings);
}

void check_output(const NamedOutput& output) {
  check_writable(output.path);
  // Nothing is lost with a pipe, a device, or an empty file such as mktemp makes.
  const FileStatus status = status_of(output.path);
  if (status.kind == FileStatus::Kind::file && status.size > 0) check_replaceable(output);
}

std::string sealed(std::string bytes, std::string_view command) {
  const std::string seal = cat(seal_start, command, ' ', std::string(seal_digits, '0'));
  if (bytes.starts_with("MThd")) {
    // A sequencer-specific event, with the ID for non-commercial use, opens the first track.
    constexpr std::size_t length_at = 18, length_size = 4;
    const std::string event = cat("\0\xFF\x7F"sv, static_cast<char>(seal.size() + 1), '\x7D', seal);
    std::string length;
    append_unsigned(length,
                    read_unsigned(&bytes.at(length_at), length_size, Endian::big) + event.size(),
                    length_size, Endian::big);
    bytes.replace(length_at, length_size, length + event);
  } else {
    bytes.insert(bytes.find('\n') + 1,
                 bytes.starts_with("<?xml") ? cat("<!-- ", seal, " -->\n") : cat("# ", seal, '\n'));
  }
  const std::size_t digits = bytes.find(seal) + seal.size() - seal_digits;
  return bytes.replace(digits, seal_digits, hexadecimal(hash(bytes)));
}

bool OutputSet::is_own(const std::string& path) const { return sealer_of(path) == command_; }

/// A broken link does not exist, yet it is there.
bool OutputSet::has_entry(const std::string& path) {
  const std::string folder = folder_of(path);
  const auto [entries, is_new] = entries_.try_emplace(folder);
  if (is_new && is_folder(folder)) entries->second = list_folder(folder);
  return exists(path) || std::ranges::binary_search(entries->second, file_name(path));
}

bool OutputSet::is_free(const std::string& path) {
  return (!has_entry(path) || is_own(path)) && !claimed_.contains(absolute_path(path));
}

void OutputSet::claim(const std::string& path) {
  if (has_entry(path) && !is_own(path)) {
    fail(path, ": neuma ", command_, " did not write this file, or it has been changed since, so ",
         "it stays; choose another folder");
  }
  if (!claimed_.insert(absolute_path(path)).second)
    fail(path, ": two of the outputs would get this name");
  if (is_folder(folder_of(path))) check_writable(path);
}

void OutputSet::write(const std::string& path, std::string bytes) {
  // Only the disk knows which names it takes for one, such as those that differ in case.
  const auto identity = [&] {
    const FileStatus status = status_of(path);
    return std::pair(status.device, status.number);
  };
  if (exists(path) && (written_.contains(identity()) || !is_own(path)))
    fail(path, ": another file has taken this name, and stays");
  make_folder(folder_of(path));
  write_file(path, sealed(std::move(bytes), command_));
  written_.insert(identity());
}

}  // namespace neuma::api
