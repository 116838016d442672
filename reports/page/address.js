// What the part of the address after "#" says, so that a link can point at an event.

/** Browsers refuse to change the address much more often than this. */
const LEAST_MS_BETWEEN_WRITES = 60;

let addressWrittenAt = -Infinity;
/** @type {ReturnType<typeof setTimeout> | undefined} */
let addressTimer;

export const readAddress = () => new URLSearchParams(location.hash.slice(1));

/**
 * Adds no entry to the history.
 * @param {URLSearchParams} fields
 */
export function writeAddress(fields) {
  const before = location.hash;
  const write = () => {
    if (location.hash !== before) return; // The reader has gone elsewhere meanwhile.
    addressWrittenAt = performance.now();
    history.replaceState(null, "", `#${fields}`);
  };
  const wait = addressWrittenAt + LEAST_MS_BETWEEN_WRITES - performance.now();
  forgetAddress();
  if (wait > 0) addressTimer = setTimeout(write, wait);
  else write();
}

/** Drops a write that is still to come. */
export const forgetAddress = () => clearTimeout(addressTimer);

/**
 * From "./", so that no file's name can be taken for a scheme or a host.
 * @param {string} path
 */
export const relativeUrl = (path) => `./${path.split("/").map(encodeURIComponent).join("/")}`;
