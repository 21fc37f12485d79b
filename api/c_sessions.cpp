// The C interface: networks with several named inputs and outputs.
#include <neuma/api/c_api.h>
#include <neuma/base/error.h>
#include <neuma/nn/named_session.h>

using namespace neuma;
using namespace neuma::api;

struct neuma_session {  // NOLINT(readability-identifier-naming)
  std::shared_ptr<const nn::Predictor> network;
  nn::NamedSession named;
};

namespace {

const char* port_name(const std::vector<nn::Port>& ports, std::size_t number) {
  return number < ports.size() ? ports[number].name.c_str() : nullptr;
}

neuma_status describe_port(neuma_session* session, const char* name, neuma_tensor* tensor,
                           bool is_input) {
  if (tensor != nullptr) *tensor = {};
  if (session == nullptr || name == nullptr || tensor == nullptr) return refuse_null();
  return guarded(NEUMA_BAD_ARGUMENT, [&] {
    const nn::Ports& ports = session->named.ports();
    const nn::Port& port =
        is_input ? ports.inputs[ports.input(name)] : ports.outputs[ports.output(name)];
    *tensor = {port.values.data(), port.values.size(), port.shape.rank(), port.shape.begin()};
  });
}

}  // namespace

neuma_status neuma_session_new(const neuma_model* model, size_t part, size_t steps,
                               neuma_session** session) {
  const bool exists = model != nullptr && part < model->file.parts().size();
  return create(session, model != nullptr, exists ? NEUMA_UNSUPPORTED : NEUMA_BAD_ARGUMENT, [&] {
    if (!exists) fail("the model has no part ", part);
    const auto& [name, predictor] = model->file.parts()[part];
    const auto& network = model->file.part_as<nn::Model>(name);
    const std::size_t time = steps > 0 ? steps : 1;
    return new neuma_session{predictor,
                             {network, nn::Ports(network, model->file.info, time), time}};
  });
}

void neuma_session_free(neuma_session* session) { delete session; }

const char* neuma_session_input_name(const neuma_session* session, size_t number) {
  return session != nullptr ? port_name(session->named.inputs(), number) : nullptr;
}

const char* neuma_session_output_name(const neuma_session* session, size_t number) {
  return session != nullptr ? port_name(session->named.outputs(), number) : nullptr;
}

neuma_status neuma_session_input(neuma_session* session, const char* name, neuma_tensor* tensor) {
  return describe_port(session, name, tensor, true);
}

neuma_status neuma_session_output(neuma_session* session, const char* name, neuma_tensor* tensor) {
  return describe_port(session, name, tensor, false);
}

neuma_status neuma_session_tie(neuma_session* session, const char* output, const char* input) {
  if (session == nullptr || output == nullptr || input == nullptr) return refuse_null();
  return guarded(NEUMA_BAD_ARGUMENT, [&] { session->named.tie(output, input); });
}

neuma_status neuma_session_run(neuma_session* session) {
  if (session == nullptr) return refuse_null();
  return guarded(NEUMA_BAD_ARGUMENT, [&] { session->named.run(); });
}

void neuma_session_reset(neuma_session* session) {
  if (session != nullptr) session->named.reset();
}
