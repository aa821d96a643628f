// Calls to the API at the page's own origin.

/** @import { Catalog, FieldError, ListedSchedule, OutboxEvent, Page, Redriven, Report, Run, Schedule } from "./types.js" */

import { queryString } from "./address.js";
import { parseJson } from "./json.js";
import { session, sessionEvents } from "./session.js";

const READ_SECONDS = 10;
const WRITE_SECONDS = 15;
/** A redrive may use all of API Gateway's 30 seconds. */
const REDRIVE_SECONDS = 35;
/** A slow link, so that a request with many inline rows has time to be sent. */
const UPLOAD_BYTES_PER_SECOND = 50_000;

/** A refusal. Status 0 is a server that did not answer. */
export class Problem extends Error {
  /**
   * @param {number} status
   * @param {string} detail
   * @param {FieldError[]} [errors]
   */
  constructor(status, detail, errors = []) {
    super(detail);
    this.status = status;
    this.errors = errors;
  }

  get isTransient() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** @param {Parameters<typeof callForText>} request */
async function call(...request) {
  const text = await callForText(...request);
  return text ? parseJson(text) : null;
}

/**
 * If the session ends first, the call is dropped and never settles.
 * @param {string} method
 * @param {string} path
 * @param {{body?: string, seconds?: number}} [options]
 * @returns {Promise<string>}
 */
async function callForText(method, path, { body, seconds = method === "GET" ? READ_SECONDS : WRITE_SECONDS } = {}) {
  const caller = session;
  const headers = new Headers(body ? { "Content-Type": "application/json" } : {});
  if (caller.token) headers.set("Authorization", `Bearer ${caller.token}`);
  const limit = seconds + Math.floor((body?.length ?? 0) / UPLOAD_BYTES_PER_SECOND);
  const { response, text } = await caller.guard(exchange(path, { method, headers, body }, limit));
  if (response.status === 401) sessionEvents.dispatchEvent(new Event("refused"));
  if (!response.ok) return caller.guard(Promise.reject(problem(response, text)));
  return text;
}

/**
 * @param {string} path
 * @param {RequestInit} options
 * @param {number} seconds
 */
async function exchange(path, options, seconds) {
  const timeout = AbortSignal.timeout(seconds * 1000);
  try {
    const response = await fetch(path, { ...options, signal: AbortSignal.any([timeout, session.signal]) });
    return { response, text: await response.text() };
  } catch {
    if (!timeout.aborted) throw new Problem(0, "The server did not answer.");
    const doubt = options.method === "GET" ? "" : " It may still do what was asked.";
    throw new Problem(0, `The server did not answer within ${seconds} seconds.${doubt}`);
  }
}

/**
 * API Gateway's own refusals have a `message` in place of a `detail`.
 * @param {Response} response
 * @param {string} text
 */
function problem(response, text) {
  const body = response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : {};
  const detail = body.detail ?? body.message ?? `The server answered ${response.status}.`;
  return new Problem(response.status, detail, body.errors ?? (body.field ? [{ field: body.field, detail }] : []));
}

/** @param {string} hashcode */
const reportPath = (hashcode) => `/reports/${encodeURIComponent(hashcode)}`;
/** @param {string} id */
const eventPath = (id) => `/ops/events/${encodeURIComponent(id)}`;
/** @param {string} id */
const schedulePath = (id) => `/schedules/${encodeURIComponent(id)}`;

/** An empty cursor asks for the first page. */
export const api = {
  /** @type {() => Promise<Catalog>} */
  catalog: () => call("GET", "/definitions"),
  /** @type {(body: string) => Promise<Report>} */
  request: (body) => call("POST", "/reports", { body }),
  /** @type {(hashcode: string, wait?: number) => Promise<Report>} */
  report: (hashcode, wait = 0) => call("GET", `${reportPath(hashcode)}?wait=${wait}`, { seconds: READ_SECONDS + wait }),
  /** @type {(filters: Record<string, string>, cursor: string) => Promise<Page<Report>>} */
  reports: (filters, cursor) => call("GET", `/reports${queryString({ ...filters, cursor })}`),
  /** @type {(hashcode: string) => Promise<Report>} */
  cancel: (hashcode) => call("POST", `${reportPath(hashcode)}/cancel`),
  /** @type {(hashcode: string) => Promise<null>} */
  remove: (hashcode) => call("DELETE", reportPath(hashcode)),
  /** @type {(body: string) => Promise<Schedule>} */
  addSchedule: (body) => call("POST", "/schedules", { body }),
  /** @type {(cursor: string) => Promise<Page<Schedule>>} */
  schedules: (cursor) => call("GET", `/schedules${queryString({ cursor })}`),
  /** @type {(id: string) => Promise<Schedule>} */
  schedule: (id) => call("GET", schedulePath(id)),
  /** @type {(id: string) => Promise<string>} */
  scheduleText: (id) => callForText("GET", schedulePath(id)),
  /** @type {(id: string, body: string) => Promise<Schedule>} */
  replaceSchedule: (id, body) => call("PUT", schedulePath(id), { body }),
  /** @type {(id: string) => Promise<null>} */
  removeSchedule: (id) => call("DELETE", schedulePath(id)),
  /** @type {(id: string) => Promise<Run>} */
  runSchedule: (id) => call("POST", `${schedulePath(id)}/run`),
  /** @type {(id: string, cursor: string) => Promise<Page<Run>>} */
  runs: (id, cursor) => call("GET", `${schedulePath(id)}/runs${queryString({ cursor })}`),
  /** @type {(cursor: string) => Promise<Page<ListedSchedule>>} */
  allSchedules: (cursor) => call("GET", `/ops/schedules${queryString({ cursor })}`),
  /** @type {(id: string) => Promise<null>} */
  removeAnySchedule: (id) => call("DELETE", `/ops${schedulePath(id)}`),
  /** @type {(cursor: string) => Promise<Page<Report>>} */
  deadLetters: (cursor) => call("GET", `/ops/dead-letters${queryString({ cursor })}`),
  /** @type {(hashcodes?: string[]) => Promise<Redriven>} */
  redrive: (hashcodes) =>
    call("POST", "/ops/redrive", { body: JSON.stringify({ hashcodes }), seconds: REDRIVE_SECONDS }),
  /** @type {(state: string, cursor: string) => Promise<Page<OutboxEvent>>} */
  events: (state, cursor) => call("GET", `/ops/events${queryString({ state, cursor })}`),
  /** @type {(id: string) => Promise<OutboxEvent>} */
  event: (id) => call("GET", eventPath(id)),
  /** @type {(id: string) => Promise<OutboxEvent>} */
  resend: (id) => call("POST", `${eventPath(id)}/resend`),
};
