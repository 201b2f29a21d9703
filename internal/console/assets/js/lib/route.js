// The address. All that a link should bring back is in its hash, as in "#/keys?db=2&q=sess:*&key=sess:42".

/** The view's name, the database, and the other parameters. */
export function route() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  const params = new URLSearchParams(query);
  const db = params.get("db") ?? "";
  return { view: view || "cluster", db: /^\d{1,9}$/.test(db) ? Number(db) : 0, params };
}

/** The link to a view, in the current database unless params has a db. Parameters that are null or undefined are left out. */
export function href(view, params = {}) {
  const { db = route().db, ...rest } = params;
  const given = Object.entries({ db: db || null, ...rest }).filter(([, value]) => value !== null && value !== undefined);
  // A colon needs no escaping, and is in most key names.
  const query = new URLSearchParams(given).toString().replaceAll("%3A", ":");
  return `#/${view}${query && "?"}${query}`;
}

/** Follows a link, as a click would. */
export function go(view, params) {
  location.hash = href(view, params);
}
