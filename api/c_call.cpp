// The C interface: any command, from a request in JSON to a result in memory.
#include <neuma/api/c_api.h>
#include <neuma/api/command.h>
#include <neuma/base/host.h>
#include <neuma/base/threads.h>
#include <neuma/train/predictions.h>

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <thread>

using namespace neuma;
using namespace neuma::api;

namespace {

/// Gathers a command's result, and stands between its work and the caller's listener.
class Caller final : public Result, public Host {
 public:
  Caller(neuma_listener listener, void* user) : listener_(listener), user_(user) {}

  void progress(std::string_view stage, std::size_t done, std::size_t total,
                std::string_view detail) override {
    const bool is_news = total > 1 && (stage != stage_ || (done == total && done != done_));
    stage_ = stage;
    done_ = done;
    if (is_news || is_due()) {
      tell({user_, stage_.c_str(), done, total, std::string(detail).c_str()});
    }
    if (is_stopped_ && !is_fitting_) throw Stopped();  // A fit first saves its checkpoint.
  }

  bool should_stop() override {
    // A stage's next step usually tells the listener sooner.
    if (std::this_thread::get_id() == thread_ && is_due(2)) tell({user_, "", 0, 0, ""});
    return is_stopped_;
  }

  void fit_began() override { is_fitting_ = true; }
  void epoch_ended(const train::History& so_far) override {
    if (listener_ != nullptr)
      untold_.push_back({so_far.epochs.back(), histories.size() + 1, so_far.epochs.size()});
  }
  void fit_ended(const train::History* history) override {
    is_fitting_ = false;
    if (history != nullptr && !untold_.empty()) tell({user_, "", 0, 0, ""});  // It stopped early.
    Result::fit_ended(history);
  }

  bool is_stopped() const { return is_stopped_; }

 private:
  bool is_due(int intervals = 1) const {
    return listener_ != nullptr && seconds_now() > told_at_ + 0.05 * intervals;
  }

  void tell(neuma_progress news) {
    const std::string epochs = untold_.empty() ? "" : api::history_columns(untold_).dump();
    news.history = untold_.empty() ? nullptr : epochs.c_str();
    untold_.clear();
    if (listener_ != nullptr && !is_stopped_) is_stopped_ = listener_(&news) != 0;
    told_at_ = seconds_now();
  }

  neuma_listener listener_;
  void* user_;
  std::thread::id thread_ = std::this_thread::get_id();
  std::atomic<bool> is_stopped_ = false;
  bool is_fitting_ = false;
  double told_at_ = seconds_now();
  std::string stage_;
  std::size_t done_ = 0;
  std::vector<HistoryRow> untold_;
};

struct KeptResult : neuma_result {
  KeptResult() : neuma_result{} {}
  KeptResult(const KeptResult&) = delete;
  ~KeptResult() {
    neuma_model_free(model);
    neuma_score_free(score);
  }

  std::string text;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::map<std::string, MemoryFile> outputs;
};

MemoryFile file_of(const neuma_memory& memory) {
  using namespace std::string_view_literals;
  if (memory.kind == NEUMA_OUTPUT) return {.is_output = true};
  const std::string_view data(static_cast<const char*>(memory.data), memory.size);
  if (memory.kind == NEUMA_FILE) return {.bytes = data};
  if (memory.kind == NEUMA_SAMPLES) {
    if (memory.size % sizeof(float) != 0)
      misuse(memory.name, ": expected whole floats, found ", memory.size, " bytes");
    return MemoryFile::of_samples(
        {static_cast<const float*>(memory.data), memory.size / sizeof(float)}, memory.rate,
        memory.channels);
  }
  if (memory.kind != NEUMA_ARRAY || memory.type == nullptr ||
      (memory.shape == nullptr && memory.rank > 0))
    misuse(memory.name, ": expected a kind of memory, and of an array its type and shape");
  return {"\x93NUMPY\1\0"sv, data, memory.type, {memory.shape, memory.shape + memory.rank}};
}

/// Returns the model among them, if there is one.
const nn::ModelFile* lend(std::span<const neuma_memory> memories, Host& host) {
  const nn::ModelFile* model = nullptr;
  for (const neuma_memory& memory : memories) {
    const bool needs_data = memory.size > 0 || memory.kind == NEUMA_MODEL;
    if (memory.name == nullptr || (memory.data == nullptr && needs_data))
      misuse("the name or the data of something in memory is null");
    if (memory.kind == NEUMA_MODEL) {
      if (model != nullptr) misuse("a call takes one model in memory");
      model = &static_cast<const neuma_model*>(memory.data)->file;
    } else if (!host.files.emplace(memory.name, file_of(memory)).second) {
      misuse(memory.name, ": two things in memory have this name");
    }
  }
  return model;
}

struct Request {
  const Command* command;
  std::vector<std::string> arguments;
  Json settings = Json::object();
  int threads = 0;
  bool wants_scores = false;
};

Request read_request(std::string_view text) {
  // The system would take a path to end there.
  for (std::size_t at = 0; (at = text.find('\\', at)) != std::string_view::npos; at += 2) {
    if (text.substr(at).starts_with("\\u0000")) fail("a text holds the character NUL");
  }
  const Json json = at_place("the request", [&] { return Json::parse(text); });
  const std::string& name = json["command"].string();
  const auto own = std::ranges::find(memory_commands(), name, &Command::name);
  Request request{own != memory_commands().end() ? &*own : &command_named(name)};
  for (const auto& [key, value] : json.members()) {
    if (key == "arguments") {
      request.arguments = value.strings();
    } else if (key == "scores") {
      request.wants_scores = value.boolean();
    } else if (key == "settings") {
      for (const Json::Member& setting : value.members()) {
        if (setting.key != "threads") {
          request.settings.set(setting.key, setting.value);
        } else if (!setting.value.is_null()) {
          constexpr Setting threads = Setting::count("threads", 0, "", 1, most_threads);
          request.threads = static_cast<int>(threads.parse(setting.value.dump()).count());
        }
      }
    } else if (key != "command") {
      fail("a request has a command, arguments, settings and scores, but no \"", key, '"');
    }
  }
  return request;
}

Json array_facts(const char* type, std::size_t count, const nn::Shape& row,
                 std::span<const std::string> columns) {
  const std::size_t rows = count / std::max<std::size_t>(row.elements(), 1);
  return Json::object({{"type", type},
                       {"shape", Json::array(row.batched(rows))},
                       {"columns", Json::array(columns)}});
}

neuma_result* keep(Caller& caller) {
  auto result = std::make_unique<KeptResult>();
  Json json, records = Json::array();
  for (Json& record : caller.records) records.push(std::move(record));
  json.set("records", std::move(records));
  if (!caller.notes.empty()) json.set("notes", Json::array(caller.notes));
  if (!caller.histories.empty()) json.set("history", caller.history_columns());
  if (caller.predictions) json.set("predictions", caller.predictions->columns());
  if (caller.scores && !caller.value_names.empty()) {
    result->doubles = std::move(*caller.scores);
    result->values = result->doubles.data();
    json.set("values", array_facts("<f8", result->doubles.size(), {caller.value_names.size()},
                                   caller.value_names));
  } else if (caller.row_shape.rank() > 0) {
    result->floats = std::move(caller.values);
    result->values = result->floats.data();
    json.set("values",
             array_facts("<f4", result->floats.size(), caller.row_shape, caller.value_names));
  }
  if (caller.model) result->model = model_of(std::move(*caller.model));
  if (caller.music) result->score = score_of(*caller.music);
  for (auto& [name, file] : caller.files) {
    if (file.is_committed) result->outputs.emplace(name, std::move(file));
  }
  result->text = json.dump();
  result->json = result->text.c_str();
  return result.release();
}

}  // namespace

neuma_status neuma_call(const char* request, const neuma_memory* memory, size_t memory_count,
                        neuma_listener listener, void* user, neuma_result** result) {
  Caller caller(listener, user);
  bool is_misuse = false;
  const bool given = request != nullptr && (memory != nullptr || memory_count == 0);
  const neuma_status status = create(result, given, NEUMA_BAD_FILE, [&] {
    try {
      Request asked = as_misuse([&] { return read_request(request); });
      caller.threads = asked.threads;
      if (asked.wants_scores) caller.scores.emplace();
      Call call = call_of(*asked.command, std::move(asked.arguments), asked.settings, caller);
      call.model = lend({memory, memory_count}, caller);
      run(*asked.command, call);
      if (caller.is_stopped()) throw Stopped();
      return keep(caller);
    } catch (const UsageError&) {
      is_misuse = true;
      throw;
    } catch (const std::length_error&) {
      throw std::bad_alloc();  // With 32-bit addresses, a vector of 2 GB is past its limit.
    }
  });
  return caller.is_stopped() ? NEUMA_STOPPED : is_misuse ? NEUMA_BAD_ARGUMENT : status;
}

const void* neuma_result_file(const neuma_result* result, const char* name, size_t* size) {
  if (size != nullptr) *size = 0;
  if (result == nullptr || name == nullptr) return nullptr;
  for (const auto& [own_name, file] : static_cast<const KeptResult*>(result)->outputs) {
    if (own_name != name) continue;
    if (size != nullptr) *size = file.written.size();
    return file.written.c_str();
  }
  return nullptr;
}

void neuma_result_free(neuma_result* result) { delete static_cast<KeptResult*>(result); }
