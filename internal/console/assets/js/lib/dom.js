// The only code that changes the document.
//
// A view describes what it wants with h(), and render() changes only what differs from the last description.
// So an element outlives a refresh, and keeps its focus, selection and scroll position. A string always becomes a
// text node: nothing here parses HTML.

const SVG = "http://www.w3.org/2000/svg";

/**
 * Describes an element. The selector is a tag with classes, as in "p.note.bad". Props are attributes, except:
 *
 *   key       tells siblings apart, so that a row keeps its element when the rows before it change
 *   onclick   and the like are event handlers
 *   --name    is a CSS variable (the content security policy forbids the style attribute)
 *
 * Children are descriptions, strings, numbers or arrays of them. Props and children that are null, undefined or
 * false are left out.
 */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  if (props?.class) classes.push(props.class);
  return { tag, key: props?.key ?? selector, props: { ...props, key: null, class: classes.join(" ") || null }, children };
}

/**
 * Wraps a function that describes an object, so that it runs once for each. render() skips a description that it has
 * seen before, which keeps long lists and values cheap. The description must depend on nothing that changes.
 */
export function once(describe) {
  const described = new WeakMap();
  return (object) => {
    if (!described.has(object)) described.set(object, describe(object));
    return described.get(object);
  };
}

/** What each element was last given: its props, and its child nodes by identity. */
const rendered = new WeakMap();

/** Makes the children of parent match the descriptions. */
export function render(parent, children, props = {}) {
  const before = rendered.get(parent)?.nodes ?? new Map();
  const wanted = identify(children);
  const nodes = new Map();
  const placed = new Set();

  for (const [id, node] of before) {
    if (!wanted.has(id)) node.remove();
  }
  let next = parent.firstChild;
  for (const [id, child] of wanted) {
    const node = before.get(id) ?? create(child, parent);
    update(node, child);
    nodes.set(id, node);
    placed.add(node);
    if (node === next) {
      next = next.nextSibling;
    } else if (node.contains(document.activeElement)) {
      // Moving a node would drop its focus, so those in its way go behind it.
      while (node.previousSibling && !placed.has(node.previousSibling)) node.after(node.previousSibling);
      next = node.nextSibling;
    } else {
      parent.insertBefore(node, next);
    }
  }
  rendered.set(parent, { props, nodes });
}

/** Names each child by its tag and key, and by how many before it have the same. */
function identify(children) {
  const seen = new Map();
  const named = new Map();
  for (const child of [children].flat(Infinity)) {
    if (isAbsent(child)) continue;
    const kind = isText(child) ? "" : `${child.tag} ${child.key}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    named.set(`${seen.get(kind)} ${kind}`, child);
  }
  return named;
}

function create(child, parent) {
  if (isText(child)) return document.createTextNode("");
  const svg = child.tag === "svg" || parent.namespaceURI === SVG;
  return svg ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
}

function update(node, child) {
  if (isText(child)) {
    if (node.data !== String(child)) node.data = child;
    return;
  }
  const before = rendered.get(node)?.props ?? {};
  if (before === child.props) return; // the very same description
  for (const name in before) {
    if (!(name in child.props)) setProp(node, name, null);
  }
  for (const name in child.props) {
    if (before[name] !== child.props[name]) setProp(node, name, child.props[name]);
  }
  render(node, child.children, child.props);
  // A field's value changes only when its description does, so a refresh never undoes what is being typed.
  // It is set last, because a select needs its options first.
  if (before.value !== child.props.value) node.value = child.props.value ?? "";
}

function setProp(node, name, value) {
  if (name.startsWith("on")) node[name] = value || null;
  else if (name.startsWith("--")) node.style.setProperty(name, value ?? "");
  else if (isAbsent(value)) node.removeAttribute(name);
  else if (name !== "value") node.setAttribute(name, value === true ? "" : value);
}

const isAbsent = (value) => value === null || value === undefined || value === false;
const isText = (child) => typeof child !== "object";

let draw = () => {};
let scheduled = false;

/** Says which function describes the whole page, and where it goes. */
export function mount(root, describe) {
  draw = () => render(root, describe());
  draw();
}

/** Brings the page up to date. Call it after changing state. Several calls in a row draw once. */
export function redraw() {
  if (scheduled) return;
  scheduled = true;
  queueMicrotask(() => {
    scheduled = false;
    draw();
  });
}

/** Brings the page up to date, and then moves the focus to the element with that ID, if there is one. */
export function focus(id, options) {
  draw();
  document.getElementById(id)?.focus(options);
}
