// The module that `make web` builds: api/neuma.h, compiled by Emscripten. Pointers are numbers.
export interface Neuma {
  HEAPU8: Uint8Array<ArrayBuffer>;
  UTF8ToString(text: number): string;
  addFunction(callback: (argument: number) => number, signature: string): number;
  _malloc(size: number): number;
  _free(pointer: number): void;
  _neuma_call(
    request: number,
    memory: number,
    count: number,
    listener: number,
    user: number,
    result: number,
  ): number;
  _neuma_error(): number;
  _neuma_label(model: number, label: number): number;
  _neuma_score_bytes(score: number, size: number): number;
  _neuma_result_file(result: number, name: number, size: number): number;
  _neuma_result_free(result: number): void;
  _neuma_add_shipped(name: number, bytes: number, size: number): number;
  _neuma_missing_shipped(): number;
}

export default function createNeuma(options: {
  instantiateWasm(
    imports: WebAssembly.Imports,
    receive: (instance: WebAssembly.Instance) => void,
  ): object;
}): Promise<Neuma>;
