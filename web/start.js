// Starts the page, or says why it cannot run. This is no module, since a browser loads no modules
// from file://.
"use strict";

/** @param {string} why */
function refuse(why) {
  const place = document.getElementById("unusable");
  if (place) place.textContent = why;
}

// The smallest module with a SIMD type: it declares the signature () -> v128.
const simdModule = new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 123]);

if (location.protocol === "file:") {
  refuse(
    "A browser cannot run this page straight from a file. Serve its folder: run " +
      "“python3 -m http.server --bind 127.0.0.1” there, and open http://127.0.0.1:8000.",
  );
} else if (typeof WebAssembly !== "object" || !WebAssembly.validate(simdModule)) {
  refuse(
    "This browser lacks WebAssembly SIMD, or has it turned off. The page needs it: try a " +
      "current Chrome, Edge, Firefox or Safari.",
  );
} else {
  Promise.all([import("./train.js"), import("./song.js"), import("./tune.js")]).then(
    () => document.querySelector("main")?.removeAttribute("inert"),
    (error) => refuse(`The page could not start (${error.message}). Try loading it again.`),
  );
}
