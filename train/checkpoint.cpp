#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/system.h>
#include <neuma/base/version.h>
#include <neuma/train/checkpoint.h>

#include <algorithm>

namespace neuma::train {
namespace {

constexpr std::string_view version = "1";
constexpr std::uint64_t largest_file = std::uint64_t{8} << 30;
constexpr double least_seconds_apart = 0.5;

void check_same_run(const Json& stored, const Json& now) {
  for (const Json::Member& member : now.members()) {
    const Json* before = stored.find(member.key);
    // What a setting amounted to before it existed.
    const Json unset = member.key == "precision"                   ? Json("f32")
                       : member.value.type() == Json::Type::number ? Json(0)
                                                                   : Json("");
    if (member.value == (before != nullptr ? *before : unset)) continue;
    // A setting that a recipe no longer has is no difference.
    if (before != nullptr && member.value.type() == Json::Type::object) {
      check_same_run(*before, member.value);
      continue;
    }
    fail("it is of another run: ", member.key, " was ",
         before != nullptr ? before->dump() : "not set", ", and is now ", member.value.dump());
  }
}

}  // namespace

Checkpoint::Checkpoint(std::string path, Json run, bool resume)
    : path_(std::move(path)), due_at_(seconds_now() + least_seconds_apart) {
  if (exists(path_) && !resume)
    fail(path_, ": this holds an unfinished training; resume it, or remove it");
  if (exists(path_)) read();
  if (!run.is_null()) expect(std::move(run));
}

void Checkpoint::expect(Json run) {
  Json expected = run;
  if (const Json* data = run.find("data");
      !is_ours_ && data != nullptr && data->find("files") != nullptr)
    expected.set("data", Json::object({{"files", (*data)["files"]}}));
  if (!run_.is_null()) at_place(path_, [&] { check_same_run(run_, expected); });
  run_ = std::move(run);
}

void Checkpoint::read() {
  nn::Safetensors file = nn::Safetensors::load(path_, largest_file);
  at_place(path_, [&] {
    const Json* stated = file.metadata.find("neuma_checkpoint");
    if (stated == nullptr) fail("not a neuma checkpoint");
    if (stated->string() != version)
      fail("the checkpoint has format version ", stated->string(), ", and this neuma reads up to ",
           version);
    file.check_seal();
    const Json* writer = file.metadata.find("release");
    is_ours_ = writer != nullptr && writer->string() == release;
    run_ = Json::parse(file.metadata["run"].string());
    const Json fits = Json::parse(file.metadata["fits"].string());
    for (const Json& fit : fits.items()) {
      fits_.push_back({is_ours_ ? fit["fingerprint"].string() : "",
                       State{fit["facts"], file.arrays.take_under(cat(fits_.size()))}});
    }
  });
}

void Checkpoint::remove() const { remove_file(path_); }

const Checkpoint::State* Checkpoint::begin_fit(const std::string& fingerprint) {
  if (begun_ == fits_.size()) fits_.push_back({fingerprint});
  Fit& fit = fits_[begun_++];
  if (fit.fingerprint.empty()) fit.fingerprint = fingerprint;
  if (fit.fingerprint != fingerprint)
    fail(path_, ": it is of another run: the network or its data differ");
  return fit.state ? &*fit.state : nullptr;
}

bool Checkpoint::is_due() const { return seconds_now() >= due_at_; }

void Checkpoint::update(State state) { fits_.at(begun_ - 1).state = std::move(state); }

void Checkpoint::save() {
  const double start = seconds_now();
  nn::Safetensors file;
  Json fits = Json::array();
  for (std::size_t n = 0; n < fits_.size() && fits_[n].state; ++n) {
    fits.push(
        Json::object({{"fingerprint", fits_[n].fingerprint}, {"facts", fits_[n].state->facts}}));
    file.arrays.add_under(cat(n), fits_[n].state->arrays);
  }
  file.metadata = Json::object({{"neuma_checkpoint", version},
                                {"release", release},
                                {"run", run_.dump()},
                                {"fits", fits.dump()}});
  file.seal();
  write_file(path_, file.bytes());
  due_at_ = seconds_now() + std::max(least_seconds_apart, 50 * (seconds_now() - start));
}

}  // namespace neuma::train
