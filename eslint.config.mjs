// ESLint's settings, for all the JavaScript here. It has no preset without a package, so the rules
// are named.
const rules = `
  array-callback-return consistent-return constructor-super eqeqeq for-direction getter-return
  no-async-promise-executor no-case-declarations no-class-assign no-compare-neg-zero no-cond-assign
  no-const-assign no-constant-binary-expression no-constant-condition no-debugger no-dupe-args
  no-dupe-class-members no-dupe-else-if no-dupe-keys no-duplicate-case no-duplicate-imports no-empty
  no-empty-character-class no-empty-pattern no-eval no-ex-assign no-fallthrough no-func-assign
  no-global-assign no-implied-eval no-import-assign no-invalid-regexp no-irregular-whitespace
  no-loss-of-precision no-new-func no-prototype-builtins no-redeclare no-self-assign no-self-compare
  no-setter-return no-shadow-restricted-names no-sparse-arrays no-template-curly-in-string
  no-this-before-super no-throw-literal no-undef no-unexpected-multiline no-unreachable
  no-unsafe-finally no-unsafe-negation no-unsafe-optional-chaining no-useless-assignment
  no-useless-catch no-useless-escape no-var prefer-const use-isnan valid-typeof`;

const browser = `
  AbortController addEventListener Audio AudioContext Blob cancelAnimationFrame document fetch File
  GainNode HTMLAnchorElement HTMLAudioElement HTMLButtonElement HTMLDetailsElement HTMLElement
  HTMLInputElement HTMLProgressElement HTMLSelectElement HTMLTemplateElement location
  OfflineAudioContext OscillatorNode postMessage Range requestAnimationFrame ResizeObserver setTimeout
  TextEncoder URL WebAssembly Worker`;
const node = "console performance process";

/** @param {string} names @param {string} value */
const each = (names, value) =>
  Object.fromEntries(
    names
      .trim()
      .split(/\s+/)
      .map((name) => [name, value]),
  );

export default [
  { ignores: ["build/"] },
  {
    languageOptions: { globals: each(browser, "readonly") },
    rules: {
      ...each(rules, "error"),
      "no-unused-vars": ["error", { argsIgnorePattern: "^_" }],
    },
  },
  { files: ["bench/**"], languageOptions: { globals: each(node, "readonly") } },
  {
    files: ["web/**"],
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "A file's name must stay text.",
        })),
      ],
    },
  },
];
