// The open key of the view Keys: when and why it ends, and its value.

import { h } from "../lib/dom.js";
import { bytes, count, moment, plural, timeOfDay } from "../lib/format.js";
import { button } from "../ui/controls.js";
import { countdown } from "../ui/countdown.js";
import { icon } from "../ui/icons.js";
import { badge, body, denied, empty, lacks, note, staleMark } from "../ui/panel.js";
import { idOf, prefixLink, text } from "../ui/text.js";
import { groupTable, rules } from "./policies.js";
import { keyElsewhere } from "./shards.js";
import { value } from "./value.js";

const ELEMENTS = { hash: ["field"], list: ["item"], set: ["member"], zset: ["member"], stream: ["entry", "entries"] };
const FATES = { expired: "This key expired at", removed: "This key was removed at about", unknown: "This key expired or was removed after" };
const DEADLINES = [["stated", "Stated"], ["idle", "If unused"], ["lifetime", "Lifetime"]];

export function noKeyOpen() {
  return h("div.no-key", null, icon("keys"), h("p", null, "Choose a key to see its value, and when and why it ends."));
}

/** watch is a KeyWatch, and cluster the ClusterWatch. */
export function keyPanel(watch, cluster, close) {
  const { data, name } = watch;
  return h("section.panel.key", { key: idOf(name), "aria-label": "Key" },
    h("div.key-head", null,
      h("div", null,
        h("h2", { id: "key-name", tabindex: -1 }, text(data?.name ?? { ...name, length: name.text.length })),
        h("p.key-facts", null, data?.type && data.type !== "none" && facts(data), staleMark(watch)),
      ),
      button(icon("close"), close, { class: "plain", "aria-label": "Close the key", title: "Close (Esc)" }),
    ),
    h("div", { role: "status" }, watch.gone && gone(watch.gone)),
    watch.error?.status === 403
      ? denied("This user may not read this key. That needs a %R~ or ~ rule that matches its name, and +select outside database 0.")
      : body(watch, {}, () => (data.type === "none" ? missing(watch, cluster) : present(watch))),
  );
}

function facts({ type, length, bytes: memory }) {
  const size = type === "string" ? plural(length, "byte") : ELEMENTS[type] && plural(length, ...ELEMENTS[type]);
  return [badge(type), " ", [size, memory && `${bytes(memory)} of memory`].filter(Boolean).join(" · ")];
}

function gone({ how, at }) {
  return note("warning", `${FATES[how]} ${timeOfDay(at)}.`);
}

function missing({ data, gone }, cluster) {
  if (data.elsewhere) return keyElsewhere(data.elsewhere, cluster);
  if (lacks(data, "name")) return data.denied.map(({ message }) => denied(message));
  return [
    empty(gone ? "Its value has gone with it." : "There is no such key.", [!gone && "It may have expired. ", "If a client creates it, it will appear here."]),
    data.expiry?.policy && h("dl.facts", null, policy(data.expiry)),
  ];
}

function present(watch) {
  const { data } = watch;
  return [
    (data.expiry || !lacks(data, "deadline")) && ending(data),
    data.denied?.map(({ message }) => denied(message)),
    value(data, watch.page),
    (data.cursor || watch.page > 1) && pager(watch),
    data.note && note("notice", data.note),
    data.groups && [h("h3", null, "Consumer groups"), groupTable(data.groups)],
  ];
}

function ending({ deadline, expiry }) {
  const candidates = DEADLINES.filter(([field]) => expiry?.[field]);
  const candidate = ([field, label]) =>
    h("div", null, h("dt", null, label), h("dd", null, countdown(expiry[field]), " left ", field === expiry.reason && badge("comes first", "ok")));

  return [
    h("div.ending", null,
      h("div", null,
        deadline && h("p.muted.small", null, "Ends in"),
        h("p.figure", null, deadline ? countdown(deadline, { role: "timer" }) : "No deadline"),
        deadline && h("p.muted.small", null, moment(Number(deadline))),
      ),
      expiry && h("p.why", null, expiry.why),
    ),
    expiry && h("dl.facts", null, policy(expiry), candidates.length > 1 && candidates.map(candidate)),
  ];
}

function policy({ policy }) {
  return h("div", null,
    h("dt", null, "Policy"),
    h("dd.policy", null, policy ? [prefixLink(policy, "every key"), " ", rules(policy)] : h("span.faint", null, "None")),
  );
}

function pager(watch) {
  const { cursor, string, offset = 0, length } = watch.data;
  return h("div.panel-foot", null,
    h("p", { role: "status" }, `Page ${count(watch.page)}`, string && `, from byte ${count(offset)} of ${count(length)}`),
    button("Previous", () => watch.previous(), { "aria-disabled": String(watch.page === 1) }),
    button("Next", () => watch.next(), { "aria-disabled": String(!cursor) }),
  );
}
