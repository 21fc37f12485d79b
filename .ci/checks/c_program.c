/* The least that a program needs to run a model. */
#include <neuma/neuma.h>

#include <stdio.h>

int main(int argc, char** argv) {
  static const float input[768];
  neuma_model* model;
  neuma_runner* runner;
  const float* output;
  size_t count;
  if (argc < 2 || neuma_load(argv[1], &model) || neuma_runner_new(model, 0, 1, &runner) ||
      neuma_run(runner, input, 768, &output, &count)) {
    fprintf(stderr, "%s\n", neuma_error());
    return 1;
  }
  printf("%f\n", output[0]);
  neuma_runner_free(runner);
  neuma_model_free(model);
  return 0;
}
