// The API's JSON, for the type checker. The browser never loads this file.
// `reportq console` may stand before an older server, so a field that one would lack is optional.

/** @import { ScreenState } from "./session.js" */

/**
 * An integer too large for a JavaScript number is a string here.
 * @typedef {string | number | boolean} Scalar
 * @typedef {Scalar | Scalar[] | null} Value
 */

/**
 * @typedef {ParamKeywords & {"x-optional"?: boolean}} ParamSchema
 */

/**
 * @typedef {object} ParamKeywords
 * @property {string | string[]} type
 * @property {string} [format]
 * @property {string} [description]
 * @property {Value} [default]
 * @property {Scalar[]} [enum]
 * @property {ParamSchema} [items]
 * @property {Scalar} [minimum]
 * @property {Scalar} [maximum]
 * @property {string} [formatMinimum]
 * @property {string} [formatMaximum]
 */

/**
 * @typedef {object} Definition
 * @property {string} name
 * @property {string} title
 * @property {string | null} description
 * @property {{properties: Record<string, ParamSchema>, required: string[]}} params
 * @property {string[]} formats
 * @property {ColumnChoice[]} [columns]
 * @property {boolean} [has_template]
 * @property {{name: string, title: string, description: string | null}[]} [sections]
 * @property {string} [locale]
 * @property {string} [filename]
 * @property {string[]} inline_tables
 * @property {Record<string, InlineColumn[]>} [inline_columns]
 * @property {string[]} [missing_claims]
 */

/**
 * @typedef {{items: Definition[], caller: string, operator: boolean, destinations?: Destination[]}} Catalog
 * @typedef {{name: string, kind: "mail" | "path"}} Destination
 * @typedef {{destination: string, to?: string[], subject?: string, message?: string}} Deliver
 * @typedef {{code: string, detail: string, redrivable?: boolean}} Failure
 * @typedef {{url: string, name: string, bytes: number, rows: number | null, sha256: string}} ReportFile
 * @typedef {{redriven: string[], skipped: string[], reasons?: Record<string, string>, more: boolean}} Redriven
 * @typedef {{name: string, type: string}} InlineColumn
 * @typedef {{name: string, label: string}} ColumnChoice
 * @typedef {{field: string, detail: string}} FieldError
 */

/**
 * @typedef {object} Report
 * @property {string} hashcode
 * @property {string} report
 * @property {string} format
 * @property {Record<string, Value>} params
 * @property {string} timezone
 * @property {string[]} [columns]
 * @property {string[]} [sort]
 * @property {string} [locale]
 * @property {string} [filename]
 * @property {string} [user]
 * @property {string} [caller]
 * @property {"queued" | "running" | "succeeded" | "failed" | "cancelled"} status
 * @property {number} attempts
 * @property {{rows: number, bytes: number, scanned_bytes?: number}} progress
 * @property {string} created_at
 * @property {string | null} started_at
 * @property {string | null} finished_at
 * @property {string | null} expires_at
 * @property {ReportFile} [file]
 * @property {Failure} [error]
 * @property {Failure} [last_error]
 * @property {string[]} warnings
 * @property {Delivery[]} [deliveries]
 * @property {string} [schedule]
 */

/**
 * @typedef {object} Delivery
 * @property {string} [id] Its event's, once the file is made.
 * @property {string} destination
 * @property {string | null} [to]
 * @property {"pending" | "sent" | "skipped" | "failed"} status
 * @property {string | null} [error]
 */

/**
 * @typedef {object} Schedule
 * @property {string} id
 * @property {string} report
 * @property {Record<string, Value>} params
 * @property {string} format
 * @property {string} timezone
 * @property {string[]} [columns]
 * @property {string[]} [sort]
 * @property {string} [locale]
 * @property {string} [filename]
 * @property {string} [user]
 * @property {Record<string, string[]>} [claims]
 * @property {Deliver[]} deliver
 * @property {string | null} cron
 * @property {string | null} starts_at
 * @property {string | null} ends_at
 * @property {boolean} paused
 * @property {"all" | "latest"} catch_up
 * @property {"send" | "skip"} if_empty
 * @property {{report: string}} [for_each]
 * @property {string[]} next_runs
 * @property {string | null} lapses_at
 * @property {boolean} in_catalog
 */

/**
 * The operator's list has each one's `caller`, and leaves out what is private.
 * @typedef {"id" | "report" | "timezone" | "cron" | "paused" | "next_runs"} AlwaysListed
 * @typedef {Pick<Schedule, AlwaysListed> & Partial<Schedule> & {caller?: string}} ListedSchedule
 */

/**
 * @typedef {Record<Report["status"], number>} Counts
 * @typedef {{row: number, hashcode: string, error: Failure}} FailedRow
 */

/**
 * @typedef {object} Run
 * @property {string} tick
 * @property {number} [ticks] How many a missed run stands for.
 * @property {boolean} by_hand
 * @property {Report["status"] | "missed"} status
 * @property {string | null} [hashcode]
 * @property {Failure | null} [error]
 * @property {Counts | null} [counts]
 * @property {FailedRow[]} [failures]
 */

/**
 * @typedef {object} OutboxEvent
 * @property {string} id
 * @property {string} type
 * @property {string | null} [hashcode]
 * @property {string | null} [report]
 * @property {{url?: string, destination?: string, hashcode?: string, body?: {type?: string}}} payload
 * @property {"pending" | "history" | "dead"} state
 * @property {number} retry_count
 * @property {string | null} last_error
 * @property {string | null} next_retry_at
 * @property {string} started_at
 * @property {string | null} ended_at
 */

/**
 * @template T
 * @typedef {{items: T[], next: string | null}} Page
 */

/**
 * What a form makes.
 * @typedef {"report" | "schedule"} Purpose
 */

/**
 * What a screen is given.
 * @typedef {object} Visit
 * @property {Catalog} catalog
 * @property {string} subject The part of the address after the section's name.
 * @property {URLSearchParams} query
 * @property {ScreenState} state What the screen puts here, it finds again when the user comes Back.
 * @property {AbortSignal} signal Aborts when the user leaves.
 */

/**
 * @typedef {(visit: Visit) => Promise<HTMLElement> | HTMLElement} Screen
 */

export {};
