// The view Activity: the biggest and the hottest keys, and the slow log.

import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ago, bytes, count, micros, moment } from "../lib/format.js";
import { Poll } from "../lib/poll.js";
import { Fold, surveyBar } from "../ui/controls.js";
import { empty, panel } from "../ui/panel.js";
import { table, withBar } from "../ui/table.js";
import { clipped, idOf, keyLink, text } from "../ui/text.js";

const SLOWLOG_EVERY_MS = 3000;

export class ActivityView {
  #cluster;
  #survey;
  #slowlog;
  #folds = { biggest: new Fold(), hottest: new Fold(), slowlog: new Fold(15) };

  constructor({ cluster, survey, signal }) {
    this.#cluster = cluster;
    this.#survey = survey;
    survey.watch(signal);
    this.#slowlog = new Poll(() => call("slowlog", {}, signal), SLOWLOG_EVERY_MS, signal);
  }

  about() {
    return "The keys and commands that cost the most";
  }

  render() {
    const source = this.#survey;
    const folds = this.#folds;
    const whose = this.#cluster.shard ? "This node's clients" : "This node's clients, in all databases";
    const among = source.data?.complete === false && "Among those scanned";
    return [
      surveyBar(source),
      h("div.pair", null,
        panel({ title: "Biggest keys", about: among, source, needs: ["bytes"] }, ({ biggest }) =>
          biggest ? folds.biggest.render(biggest, ranking("Biggest keys", "Memory", "bytes", bytes)) : noKeys()),
        panel({ title: "Hottest keys", about: source.data?.lfu && (among || "By LFU counter, from 0 to 255"), source, needs: ["hottest"] }, ({ hottest, lfu, all }) =>
          hottest ? folds.hottest.render(hottest, ranking("Hottest keys", "Frequency", "frequency", count)) : lfu || all.keys === 0 ? noKeys() : noLFU()),
      ),
      panel({ title: "Slow log", about: whose, source: this.#slowlog, needs: ["entries"] }, (data) =>
        data.entries ? folds.slowlog.render(data.entries, (rows) => slowTable(rows, Number(data.now))) : noSlowCommands(data)),
    ];
  }
}

const noKeys = () => empty("No keys.", "The survey has found none to show.");

function noLFU() {
  return empty("Uses are not being counted.",
    ["Tenure counts them only while ", h("code", null, "maxmemory-policy"), " is ", h("code", null, "allkeys-lfu"), " or ",
      h("code", null, "volatile-lfu"), ". That setting also chooses which keys are evicted."]);
}

function noSlowCommands({ threshold_usec: threshold }) {
  if (Number(threshold) < 0) return empty("The slow log is off.", "This turns it on, for waits of 100 ms:", "CONFIG SET slowlog-log-slower-than 100000");
  return empty("No slow commands.", threshold && `The log takes those for which a client waits ${micros(Number(threshold))} or more.`);
}

/** Returns a function that describes keys in the order of one of their fields. */
function ranking(name, title, field, format) {
  return (rows) => table(name, [
    { title: "Key", class: "grow", cell: (row) => keyLink(row.name) },
    { title: "Type", class: "muted optional", cell: (row) => row.type },
    { title, class: "num barred", cell: (row) => withBar(format(row[field] ?? 0), row[field] ?? 0, rows[0][field]) },
  ], rows, { key: (row) => idOf(row.name) });
}

function slowTable(rows, now) {
  const longest = Math.max(...rows.map(({ usec }) => usec));
  return table("Slow log", [
    { title: "Command", class: "grow", cell: ({ args }) => h("span.command", null, args.map((arg) => [text(arg), " "])) },
    { title: "Client", class: "client", cell: (row) => [row.client_name.length > 0 && clipped(row.client_name), h("code.muted", null, row.client)] },
    { title: "When", class: "num", cell: ({ time }) => h("span", { title: moment(Number(time)) }, ago(now - Number(time))) },
    { title: "Wait", class: "num barred", cell: ({ usec }) => withBar(micros(usec), usec, longest) },
  ], rows, { key: ({ id }) => id, class: "slowlog cards" });
}
