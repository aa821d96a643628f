// One page of a list, which refreshes itself. Its rows stand still while the user aims at or uses their buttons.

/** @import { Child } from "./dom.js" */
/** @import { Page, Visit } from "./types.js" */

import { actionButton } from "./actions.js";
import { fill, focusHeading, h, refill } from "./dom.js";
import { emptyState } from "./parts.js";
import { poll } from "./poll.js";
import { Rows } from "./rows.js";

const PAUSE = 5000;
const BUSY_PAUSE = 1000;
const STILL_FOR = 2000;
const PAGE_SIZE = 25;
const MOST_CALLS_TO_FILL = 4;

/**
 * Makes a button that acts on the row's item.
 * @typedef {(label: string, action: () => Promise<unknown>) => HTMLElement} RowAction
 */

/**
 * @template T
 * @typedef {object} Column
 * @property {string} label
 * @property {"main" | "wide" | "wraps" | "number" | "buttons"} [kind]
 * @property {(item: T, action: RowAction) => Child[]} cell
 */

/**
 * @template T
 * @typedef {object} Source
 * @property {string} label
 * @property {(cursor: string) => Promise<Page<T>>} load
 * @property {(item: T) => string} key
 * @property {Column<T>[]} columns
 * @property {() => HTMLElement} empty
 * @property {(item: T) => boolean} [isChanging]
 * @property {(items: T[]) => void} [onShown]
 */

/** @template T */
export class Listing {
  /** The cursor of each page up to the one that is wanted. */
  #cursors;
  /**
   * The same for the page that is shown.
   * @type {string[] | undefined}
   */
  #shown;
  /** @type {string | null} */
  #next = null;
  #runningActions = 0;
  #stillUntil = 0;
  #empty = h("div");
  #pageNumber = h("span");
  #back = h("button", { onclick: () => this.#turnTo(this.#shown?.slice(0, -1)) }, "Previous");
  #forward = h("button", { onclick: () => this.#turnTo(this.#shown?.concat(this.#next ?? [])) }, "Next");
  #pager = h("nav", { class: "pager", "aria-label": "Pages" }, this.#back, this.#pageNumber, this.#forward);
  #visit;
  #source;
  #rows;
  #card;

  /**
   * @param {Visit} visit
   * @param {Source<T>} source
   */
  constructor(visit, source) {
    this.#visit = visit;
    this.#source = source;
    this.#cursors = visit.state.cursors ?? [""];
    this.#rows = new Rows(source.columns);
    this.#rows.element.addEventListener("pointermove", ({ target }) => {
      if (target instanceof Element && target.closest(".buttons")) this.#holdStill();
    });
    this.#card = h("div", { class: "card table" }, this.#rows.table(source.label));
  }

  refresh = () => {};

  async start() {
    const { trouble, now } = poll(this.#visit.signal, () => this.#load(), await this.#load());
    this.refresh = now;
    return h("div", {}, trouble, this.#card, this.#empty, this.#pager);
  }

  /** Goes to the first page, since the source now gives another list. */
  restart() {
    this.#want([""]);
    this.refresh();
  }

  /** @param {string[]} cursors */
  #want(cursors) {
    this.#cursors = cursors;
    this.#visit.state.cursors = cursors;
    this.#card.ariaBusy = "true";
  }

  /** @param {string[] | undefined} cursors */
  #turnTo(cursors) {
    if (!cursors) return;
    this.#want(cursors);
    this.refresh();
    scrollTo(0, 0);
    focusHeading();
  }

  #holdStill() {
    this.#stillUntil = performance.now() + STILL_FOR;
  }

  /** @type {RowAction} */
  #rowAction = (label, action) =>
    actionButton(label, () => {
      this.#runningActions++;
      return action().finally(() => {
        this.#runningActions--;
        this.#holdStill();
        this.refresh();
      });
    });

  /** Gives the pause before the next load. */
  async #load() {
    const cursors = this.#cursors;
    const { items, next } = await this.#fullPage(cursors);
    if (cursors !== this.#cursors) return 0;
    const { key, columns, isChanging } = this.#source;
    const cells = new Map(items.map((item) => [key(item), columns.map(({ cell }) => cell(item, this.#rowAction))]));
    const isRefresh = cursors === this.#shown;
    if (isRefresh && (this.#runningActions > 0 || performance.now() < this.#stillUntil)) {
      this.#rows.update(cells);
      return BUSY_PAUSE;
    }
    const hasEmptied = isRefresh && this.#rows.size > 0 && !items.length;
    if (hasEmptied && cursors.length > 1) {
      this.#want(cursors.slice(0, -1));
      return 0;
    }
    this.#rows.replace(cells);
    this.#showFrame(cursors, next);
    this.#source.onShown?.(items);
    return items.some((item) => isChanging?.(item)) ? BUSY_PAUSE : PAUSE;
  }

  /**
   * Filters and expired rows can leave the API's page short or empty though more follow.
   * @param {string[]} cursors
   */
  async #fullPage(cursors) {
    let { items, next } = await this.#source.load(cursors.at(-1) ?? "");
    for (let calls = 1; next && items.length < PAGE_SIZE && (calls < MOST_CALLS_TO_FILL || !items.length); calls++) {
      if (this.#visit.signal.aborted || cursors !== this.#cursors) break;
      const page = await this.#source.load(next);
      [items, next] = [[...items, ...page.items], page.next];
    }
    return { items, next };
  }

  /**
   * @param {string[]} cursors
   * @param {string | null} next
   */
  #showFrame(cursors, next) {
    const [isEmpty, isFirst] = [this.#rows.size === 0, cursors.length === 1];
    [this.#shown, this.#next] = [cursors, next];
    this.#card.hidden = isEmpty;
    this.#card.ariaBusy = null;
    refill(this.#empty, isEmpty && (isFirst ? this.#source.empty() : emptyState("No more", "The list ends here.")));
    this.#back.hidden = isFirst;
    this.#forward.hidden = !next;
    this.#pager.hidden = isFirst && !next;
    fill(this.#pageNumber, `Page ${cursors.length}`);
  }
}
