// All that neuma does not decode itself. ffmpeg tells the format, and sends the first audio stream
// as a WAV of floats.
#include <neuma/audio/decoder.h>

namespace neuma::audio {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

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
  if (file.size() == 0) fail(path, ": only WAV, AIFF, AU and Ogg Vorbis can be read from a pipe");
  if (!Process::is_on_path("ffmpeg")) fail(path, ": ", needs_ffmpeg);
  // "file:" keeps a name such as "-i" or "http:x" a name.
  const bool whole = begin == 0 && end == file.size();
  std::string url =
      cat(whole ? "" : cat("subfile,,start,", begin, ",end,", end, ",,:"), "file:", path);
  std::vector<std::string> command =
      split(cat("ffmpeg -nostdin -v level+warning -threads 1 -err_detect crccheck ",
                "-protocol_whitelist file,subfile -format_whitelist ", self_contained, " -i"),
            ' ');
  command.push_back(url);
  const std::string conversion =
      wanted.rate > 0 ? cat("-ar ", wanted.rate, " -ac ", wanted.channels, ' ') : "";
  for (std::string& word : split(
           cat("-map 0:a:0 -map_metadata -1 ", conversion, "-c:a pcm_f32le -f wav pipe:1"), ' ')) {
    command.push_back(std::move(word));
  }
  auto decoder = std::make_unique<FfmpegDecoder>(path, std::move(url), std::move(command));
  decoder->format.name = wanted.name;
  return decoder;
}

}  // namespace neuma::audio
