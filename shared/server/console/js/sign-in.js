// Asks for a bearer token, when the server wants one.

import { h } from "./dom.js";
import { Field } from "./field.js";
import { heading } from "./parts.js";
import { signIn } from "./session.js";

/**
 * @param {boolean} wasRefused
 * @param {() => void} onToken
 */
export function signInScreen(wasRefused, onToken) {
  const input = h("input", { type: "password", autocomplete: "off" });
  const about = { path: "token", label: "Token", hint: "It is kept in this tab only, until you close it or sign out." };
  const field = new Field(about, input, () => readToken(input.value));
  if (wasRefused) field.complain("The server did not accept that token.");
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    if (!field.check()) return field.focus();
    signIn(field.read());
    onToken();
  };
  return h(
    "form",
    { class: "card sign-in", onsubmit },
    heading("Sign in", "This server knows its callers by their tokens."),
    field.element,
    h("button", { class: "primary" }, "Sign in"),
  );
}

/** @param {string} typed */
function readToken(typed) {
  const text = typed.trim();
  if (!text) throw new Error("This is required.");
  if (/[^ -~]/.test(text)) throw new Error("A token has only ASCII letters, digits and punctuation.");
  return text;
}
