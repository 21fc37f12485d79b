#include <neuma/base/error.h>
#include <neuma/base/file_kind.h>
#include <neuma/base/files.h>
#include <neuma/base/system.h>

#include <algorithm>

namespace neuma {
namespace {

using namespace std::string_view_literals;
using enum FileKind;

constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::string_view export_midi = "export it as MIDI from a notation program";
constexpr std::string_view save_csv = "save the sheet as \"CSV UTF-8\"";
constexpr std::string_view unpack = "unpack it first";

constexpr Identity sound(std::string_view format) {
  return {audio, format, "it needs a model or a command for audio"};
}

constexpr Identity midi_file = {
    midi, "a MIDI file",
    "it needs a model or a command for MIDI, or `neuma render` makes it audio"};
constexpr Identity safetensors = {model, "a safetensors model",
                                  "a model goes before its inputs: `neuma predict MODEL FILE`"};
constexpr Identity music_xml = {other, "a MusicXML score", export_midi};
constexpr Identity musescore = {other, "a MuseScore score", "export it as MIDI from MuseScore"};
constexpr Identity workbook = {other, "a spreadsheet's workbook", save_csv};
constexpr Identity pytorch = {
    other, "a PyTorch file from torch.save",
    "write it with safetensors.torch.save_file(model.state_dict(), \"weights.safetensors\"), "
    "which `neuma import` reads"};
constexpr Identity onnx = {other, "an ONNX model",
                           "`neuma import` converts it, and `neuma run` runs it, named *.onnx"};
constexpr Identity nam = {other, "a NAM capture",
                          "`neuma import` converts it, and `neuma run` runs it"};
constexpr Identity web_page = {other, "an HTML page", "if it was a download, fetch it again"};
constexpr Identity playlist = {other, "a playlist", "give the files that it lists"};
constexpr Identity pdf = {other, "a PDF document"};
constexpr Identity picture = {other, "a picture"};

/// A file has `magic` at byte `at` and, if either is given, `mark` further on or one of `endings`.
struct Signature {
  std::string_view magic;
  Identity identity;
  std::size_t at = 0;
  std::string_view mark, endings;
};

constexpr Signature zip(Identity identity, std::string_view mark, std::string_view endings) {
  return {"PK\3\4", identity, 0, mark, endings};
}

// The first that fits counts. These may hold a MIDI file's bytes without being one.
constexpr Signature containers[] = {
    zip(musescore, ".mscx", ".mscz"),
    zip(music_xml, "recordare.musicxml", ".mxl"),
    zip(workbook, "xl/workbook", ".xlsx .xlsm .xlsb .ods .numbers"),
    zip(pytorch, "/data.pkl", ".pt .pth .ckpt"),
    zip({other, "a NumPy .npz archive", "save one array with numpy.save"}, ".npy", ".npz"),
    zip({other, "a zip archive", unpack}, "", ""),
    {"ustar", {other, "a tar archive", unpack}, 257},
    {"\x89neuma map\n", {other, "a saved map", "`neuma map` opens it, as its only PATH"}},
    {"Rar!", {other, "a RAR archive", unpack}},
    {"WAVE", sound("WAV"), 8},
    {"AIF", sound("AIFF"), 8},
    {"OpusHead", sound("Ogg Opus"), 28},
    {"OggS", sound("Ogg")}};

constexpr Signature binary_formats[] = {
    {".snd", sound("AU")},
    {"fLaC", sound("FLAC")},
    {"ID3", sound("MP3")},
    {"\xFF\xFB", sound("MP3")},
    {"\xFF\xFA", sound("MP3")},
    {"\xFF\xF3", sound("MP3")},
    {"\xFF\xE3", sound("MP3")},
    {"\xFF\xF1", sound("AAC")},
    {"ftypM4", sound("M4A"), 4},
    {"ftyp", sound("MP4"), 4},
    {"AVI ", sound("AVI"), 8},
    {"\x1A\x45\xDF\xA3", sound("Matroska")},
    {"\x30\x26\xB2\x75", sound("WMA")},
    {"caff", sound("CAF")},
    {"riff", sound("Wave64")},
    {"wvpk", sound("WavPack")},
    {"\x93NUMPY", {array, "a NumPy array", "it needs a model or a command for tables"}},
    {"\x08", onnx, 0, "", ".onnx"},
    {"\x12\x05neuma", onnx, 2},
    {"\x12\x07pytorch", onnx, 2},
    {"\x80\x02\x8A\x0A", pytorch},
    {"\x80", {other, "a Python pickle", "save its data as CSV or .npy"}, 0, "", ".pkl .pickle"},
    {"\xD0\xCF\x11\xE0", workbook, 0, "", ".xls"},
    {"PAR1", {other, "a Parquet table", "save it as CSV"}},
    {"\x89HDF", {other, "an HDF5 file", "save its data as CSV or .npy"}},
    {"\x1F\x8B", {other, "a gzip archive", unpack}},
    {"7z\xBC\xAF", {other, "a 7z archive", unpack}},
    {"%PDF-", pdf},
    {"\xFF\xFE<", music_xml, 0, "s\0c\0o\0r\0e\0-"sv},  // UTF-16
    {"\xFE\xFF\0<"sv, music_xml, 0, "s\0c\0o\0r\0e\0-"sv},
    {"\x89PNG", picture},
    {"\xFF\xD8\xFF", picture},
    {"sfbk", {other, "a SoundFont"}, 8},
    {"CAKEWALK", {other, "a Cakewalk project", "export it as MIDI"}},
    {"\x0FSIBELIUS", {other, "a Sibelius score", export_midi}},
    {"FICHIER GUITAR", {other, "a Guitar Pro score", export_midi}, 1},
    {"SMF2CLIP", {other, "a MIDI 2.0 clip", "export it as a Standard MIDI File"}},
    {"\0\5\26\7"sv, {other, "macOS's notes on another file"}}};

/// In lower case.
constexpr Signature text_formats[] = {
    {"<", music_xml, 0, "<score-partwise", ".musicxml"},
    {"<", music_xml, 0, "<score-timewise"},
    {"<", musescore, 0, "<musescore"},
    {"<", web_page, 0, "<html"},
    {"<!doctype html", web_page},
    {"<?xml", {other, "an XML document"}},
    {"%pdf-", pdf},
    {"{", nam, 0, "", ".nam"},
    {"#extm3u", playlist},
    {"[playlist]", playlist},
    {"x:", {other, "a tune in ABC notation", export_midi}, 0, "\nk:"},
    {"version https://git-lfs", {other, "a Git LFS pointer", "run `git lfs pull`"}}};

const Identity* first_fit(std::span<const Signature> signatures, const std::string& path,
                          std::string_view start) {
  for (const auto& [magic, identity, at, mark, endings] : signatures) {
    if (start.size() < at || !start.substr(at).starts_with(magic)) continue;
    const bool is_marked = mark.empty() ? endings.empty() : start.find(mark) != nowhere;
    const std::string ending = file_ending(path);
    if (is_marked || (!ending.empty() && cat(endings, ' ').find(ending + ' ') != nowhere))
      return &identity;
  }
  return nullptr;
}

}  // namespace

void Identity::refuse(const std::string& path, std::string_view expected) const {
  fail(path, ": this is ", name, kind == audio ? " audio" : "", ", not ", expected,
       advice.empty() ? "" : "; ", advice);
}

Identity identify(const std::string& path, std::string_view start) {
  start = start.substr(0, identifying_bytes);
  if (start.empty()) return {};
  if (start.find_first_not_of('\0') == nowhere) return {zeros, "a run of zeros"};
  if (start.find("\0\0\0\0{"sv, 4) == 4) return safetensors;
  // A table's first column may be named ID3, so only what cannot be text has a binary format.
  const auto is_binary = [](unsigned char byte) { return byte < '\t' || byte == 0xFF; };
  const bool binary = std::any_of(start.begin(), start.end(), is_binary);
  if (binary) {
    if (const Identity* found = first_fit(containers, path, start)) return *found;
    if (start.find("MThd\0\0\0"sv) != nowhere) return midi_file;
    const Identity* found = first_fit(binary_formats, path, start);
    return found != nullptr ? *found : Identity{};
  }
  start = without_bom(start);
  if (const Identity* found = first_fit(text_formats, path, lower(trim(start)))) return *found;
  return {text, "text", "if it is a table, it needs a model or a command for tables"};
}

Identity identify(const std::string& path) {
  if (status_of(path).kind != FileStatus::Kind::file) return {};
  return identify(path, read_start(path, identifying_bytes));
}

void check_kind(const std::string& path, FileKind expected) {
  Identity found = identify(path);
  if (found.kind == unknown || found.kind == expected) return;
  if (expected == model && found.kind != other && found.kind != zeros)
    found.advice = safetensors.advice;
  found.refuse(path, expected == audio   ? "audio"
                     : expected == midi  ? midi_file.name
                     : expected == model ? "a safetensors file"
                     : expected == array ? "a .npy file"
                                         : "a table in CSV or TSV");
}

}  // namespace neuma
