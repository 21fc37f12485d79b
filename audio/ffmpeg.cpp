// All that neuma does not decode itself. ffmpeg tells the format, and sends the first audio stream
// as a WAV of floats. It also reads the tags of every format.
#include <neuma/audio/decoder.h>
#include <neuma/audio/tags.h>
#include <neuma/base/host.h>

#include <algorithm>

namespace neuma::audio {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::string_view unstated_size = "\xFF\xFF\xFF\xFF";

/// The demuxers that ffmpeg may choose from. It has no way to forbid one, so these are listed: all
/// that read one file and no other. Playlists and scripts (hls, dash, concat) would lead it
/// elsewhere, and formats without a header (s16le, gsm) would take any bytes for sound.
constexpr std::string_view self_contained =
    "aa,aac,ac3,adx,aiff,amr,ape,asf,ast,au,avi,avr,bfstm,brstm,caf,dsf,dss,dts,dtshd,dv,eac3,epaf,"
    "flac,flv,gxf,hca,iff,ilbc,ircam,libopenmpt,loas,matroska,mlp,mmf,mov,mp3,mpc,mpc8,mpeg,mpegts,"
    "mxf,nistsphere,nsv,nut,ogg,oma,osq,pvf,qcp,qoa,rm,sds,shn,sox,spdif,swf,tak,truehd,tta,voc,"
    "vqf,"
    "w64,wav,wsd,wtv,wv,wve,xwma";

/// The first error, or warning of lost data, in lines such as "[flac @ 0x55d0] [error] text".
std::string first_complaint(std::string_view messages, const std::string& url) {
  for (const std::string& line : split(messages, '\n')) {
    const auto says = [&](std::string_view words) { return line.find(words) != nowhere; };
    for (const std::string_view level : {"[fatal] ", "[error] ", "[warning] "}) {
      if (!says(level)) continue;
      if (level == "[warning] " && !says("] Packet corrupt") && !says("] filesize and duration"))
        break;
      std::string_view text = trim(std::string_view(line).substr(line.find(level) + level.size()));
      if (text.starts_with(url + ": ")) text.remove_prefix(url.size() + 2);
      return printable(text);
    }
  }
  return "";
}

/// "file:" keeps a name such as "-i" or "http:x" a name.
std::string url_of(const Extent& extent) {
  const auto& [path, begin, end, size] = extent;
  return cat(begin == 0 && end == size ? "" : cat("subfile,,start,", begin, ",end,", end, ",,:"),
             "file:", path);
}

/// Sends the first audio stream of each input, by default as floats without tags.
std::vector<std::string> command_for(
    std::span<const Extent> inputs, const std::string& output,
    std::string_view content = "-map_metadata -1 -flush_packets 0 -c:a pcm_f32le") {
  std::vector<std::string> command;
  const auto add = [&](const std::string& words) {
    for (std::string& word : split(words, ' ')) command.push_back(std::move(word));
  };
  // Threads would pass each packet from one to another, which costs more than decoding it.
  add("ffmpeg -nostdin -v level+warning -filter_threads 1");
  for (const Extent& input : inputs) {
    if (inputs.size() > 1) add("-thread_queue_size 0");
    add(cat("-threads 1 -err_detect crccheck -protocol_whitelist file,subfile -format_whitelist ",
            self_contained, " -i"));
    command.push_back(url_of(input));
  }
  for (std::size_t n = 0; n < inputs.size(); ++n) add(cat("-map ", n, ":a:0"));
  add(cat(content, ' ', output, " pipe:1"));
  return command;
}

/// The streams of an AVI file, as WAV files of no stated size. Both formats are chunks: a name, a
/// size and a body. Each stream has a "strf", which is a WAV's "fmt ", and stream 3 has its samples
/// in those named "03wb". None if that is not what comes.
std::vector<std::string> streams_of_avi(Source avi, std::size_t count, std::size_t most_bytes) {
  std::vector<std::string> streams;
  for (std::string head; (head = avi.take(8)).size() == 8;) {
    const std::string_view name = std::string_view(head).substr(0, 4);
    const bool holds_chunks = name == "RIFF" || name == "LIST";
    const std::uint64_t size = holds_chunks ? 4 : read_unsigned(&head[4], 4, Endian::little);
    if (avi.position() + size > most_bytes) return {};
    const std::string_view body = avi.take(size + size % 2);
    if (name == "strf") {
      streams.push_back(
          cat("RIFF", unstated_size, "WAVEfmt ", head.substr(4), body, "data", unstated_size));
      streams.back().reserve(most_bytes / count);
    } else if (name.ends_with("wb")) {
      const std::size_t stream = 10 * (name[0] - '0') + (name[1] - '0');
      if (stream >= streams.size()) return {};
      streams[stream] += body;
    }
  }
  return streams;
}

/// The format ffmetadata has a line "[STREAM]" for each stream, and under it lines "name=value". A
/// backslash makes the next character plain, even a line break.
std::vector<std::optional<Tags>> tags_in(Source text) {
  std::vector<std::optional<Tags>> streams;
  std::string line;
  for (std::string_view c; !(c = text.take(1)).empty();) {
    if (c != "\n") {
      line += c == "\\" ? text.take(1) : c;
      continue;
    }
    if (line == "[STREAM]") streams.emplace_back(Tags());
    const std::size_t sign = line.find('=');
    if (std::optional<Tags>* last = streams.empty() ? nullptr : &streams.back();
        last != nullptr && *last && sign != nowhere) {
      const std::string name = lower(line.substr(0, sign));
      const std::string_view value = trim(std::string_view(line).substr(sign + 1));
      Tags& tags = **last;
      // AIFF has an author.
      if (name == "artist" || (name == "author" && tags.artist.empty())) tags.artist = value;
      if (name == "title") tags.title = value;
      if (name == "genre") tags.genre = value;
    }
    line.clear();
  }
  return streams;
}

class FfmpegDecoder : public Decoder {
 public:
  FfmpegDecoder(const std::string& path, std::string url, std::vector<std::string> command)
      : path_(path),
        url_(std::move(url)),
        process_(at_place(path, [&] { return std::make_unique<Process>(std::move(command)); })) {
    Source source(path, *process_);
    if (source.peek(1).empty()) finish(false);
    const PcmLayout layout = read_wav_header(source);
    samples_ = open_pcm(std::move(source), layout);
    format = samples_->format;
  }

  std::span<const float> read() override {
    if (!process_) return {};
    const std::span<const float> samples = samples_->read();
    if (samples.empty()) finish(true);
    return samples;
  }

 private:
  void finish(bool has_output) {
    const Process::Outcome outcome = process_->finish();
    process_.reset();
    const auto says = [&](std::string_view words) {
      return outcome.messages.find(words) != nowhere;
    };
    const std::string complaint = first_complaint(outcome.messages, url_);
    // A score of 1 means that only the file's ending spoke for the format. What the decoder then
    // finds between its errors is noise.
    const bool is_misnamed = says("low score of 1,") && !complaint.empty();
    if (has_output && outcome.succeeded && !is_misnamed) {
      if (!complaint.empty()) repairs.push_back("ffmpeg: " + complaint);
      return;
    }
    if (says("not on whitelist"))
      fail(path_, ": not audio (ffmpeg takes it for a playlist, a picture or raw data)");
    if (says("matches no streams")) fail(path_, ": the file has no sound track");
    if (is_misnamed || (!has_output && complaint.starts_with("Invalid data found")))
      fail(path_, ": not audio that ffmpeg knows, or damaged from its start");
    fail(path_, ": ffmpeg cannot decode it (", complaint.empty() ? "it gave no reason" : complaint,
         ")");
  }

  std::string path_, url_;
  std::unique_ptr<Process> process_;
  std::unique_ptr<Decoder> samples_;
};

}  // namespace

std::unique_ptr<Decoder> open_with_ffmpeg(const Source& file, std::uint64_t begin,
                                          std::uint64_t end, const Format& wanted) {
  const std::string& path = file.path();
  if (file.size() == 0 || memory_file(path) != nullptr)
    fail(path, ": only WAV, AIFF, AU and Ogg Vorbis can be read from ",
         file.size() == 0 ? "a pipe" : "memory");
  if (!Process::is_on_path("ffmpeg")) fail(path, ": ", needs_ffmpeg);
  const Extent extent = {path, begin, end, file.size()};
  const std::string conversion =
      wanted.rate > 0 ? cat("-ar ", wanted.rate, " -ac ", wanted.channels, ' ') : "";
  auto decoder = std::make_unique<FfmpegDecoder>(path, url_of(extent),
                                                 command_for({&extent, 1}, conversion + "-f wav"));
  decoder->format.name = wanted.name;
  return decoder;
}

std::vector<std::optional<Tags>> read_tags(std::span<const std::string> paths) {
  std::vector<std::optional<Tags>> tags;
  std::vector<Extent> files;
  std::string content = "-c copy -t 0 -map_chapters -1 -map_metadata:g -1";
  for (const std::string& path : paths) {
    if (status_of(path).kind != FileStatus::Kind::file || memory_file(path) != nullptr) break;
    // Most formats tag the file, and Ogg tags the stream.
    const std::size_t n = files.size();
    content += cat(" -map_metadata:s:", n, ' ', n, ":g -map_metadata:s:", n, ' ', n, ":s:a:0");
    files.push_back({path, 0, 0, 0});
  }
  const bool can_run = !paths.empty() && Process::is_on_path("ffmpeg");
  if (can_run && files.size() == paths.size()) {
    Process process(command_for(files, "-f ffmetadata", content));
    tags = tags_in({"ffmpeg", process});
    if (process.finish().succeeded && tags.size() == paths.size()) return tags;
  }
  if (!can_run || paths.size() == 1) return std::vector<std::optional<Tags>>(paths.size());
  // One bad file spoils a run, so each half gets its own.
  tags = read_tags(paths.first(paths.size() / 2));
  for (auto& more : read_tags(paths.subspan(paths.size() / 2))) tags.push_back(std::move(more));
  return tags;
}

std::vector<std::string> convert_with_ffmpeg(std::span<const Extent> extents,
                                             std::size_t most_bytes) {
  Process process(command_for(extents, "-f avi"));
  std::vector<std::string> files = streams_of_avi({"ffmpeg", process}, extents.size(), most_bytes);
  const auto has_samples = [](const std::string& wav) { return !wav.ends_with(unstated_size); };
  if (files.size() != extents.size() || !std::ranges::all_of(files, has_samples)) return {};
  const Process::Outcome outcome = process.finish();
  // Warnings that do not matter could crowd out one that does.
  const bool is_clean =
      outcome.messages.size() < 2048 && first_complaint(outcome.messages, "").empty();
  return outcome.succeeded && is_clean ? std::move(files) : std::vector<std::string>();
}

}  // namespace neuma::audio
