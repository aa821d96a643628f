// Everything that the page holds for one caller. No other module keeps a caller's data, so it all ends with the sign-in.

/** @import { Draft } from "./draft.js" */

const STORAGE_KEY = "reportq.sign-in";

/**
 * `id` tells two sign-ins apart even if they have the same token. Both are empty when nobody has signed in.
 * @typedef {{id: string, token: string}} SignIn
 */

/**
 * What a screen needs to look as it did when the user comes Back to it.
 * @typedef {{scroll?: number, search?: string, cursors?: string[], draft?: Draft}} ScreenState
 */

class Session {
  /**
   * What each form last held, by the definition's name.
   * @type {Map<string, Draft>}
   */
  drafts = new Map();
  /**
   * Each report's inline tables, by hashcode. The API never gives them back.
   * @type {Map<string, Map<string, string>>}
   */
  sentRows = new Map();
  /**
   * By the id of the entry in the browser's history.
   * @type {Map<string, ScreenState>}
   */
  screens = new Map();
  /** @type {string | undefined} */
  caller;
  #ending = new AbortController();
  signal = this.#ending.signal;

  /** @param {SignIn} signIn */
  constructor({ id, token }) {
    this.id = id;
    this.token = token;
  }

  /**
   * Settles as `work` does, or never if the session ends first. So code that waits for one caller cannot go on under
   * the next.
   * @template T
   * @param {Promise<T>} work
   * @returns {Promise<T>}
   */
  guard(work) {
    return work.finally(() => this.signal.aborted && new Promise(() => {}));
  }

  /** @param {number} milliseconds */
  sleep(milliseconds) {
    return this.guard(new Promise((resolve) => setTimeout(resolve, milliseconds)));
  }

  end() {
    this.#ending.abort();
    this.drafts.clear();
    this.sentRows.clear();
    this.screens.clear();
  }
}

export let session = new Session(storedSignIn());

/** Dispatches `ended` when a session ends, and `refused` when the server answers 401. */
export const sessionEvents = new EventTarget();

/** @returns {SignIn} */
function storedSignIn() {
  return JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "null") ?? { id: "", token: "" };
}

function replaceSession() {
  session.end();
  session = new Session(storedSignIn());
  sessionEvents.dispatchEvent(new Event("ended"));
}

/** @param {string} token */
export function signIn(token) {
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify({ id: randomId(), token }));
  replaceSession();
}

export function signOut() {
  sessionStorage.removeItem(STORAGE_KEY);
  replaceSession();
}

/** While this page was in the back/forward cache, another page of the tab may have signed out or in. */
export function checkSignIn() {
  if (storedSignIn().id !== session.id) replaceSession();
}

/**
 * The caller can change with no sign-in, as when `reportq console` is restarted with other credentials.
 * @param {string} caller
 */
export function checkCaller(caller) {
  if (session.caller !== undefined && session.caller !== caller) replaceSession();
  session.caller = caller;
}

/** `crypto.randomUUID` is missing from a page served over plain HTTP. */
export function randomId() {
  return crypto.getRandomValues(new Uint32Array(2)).join("-");
}
