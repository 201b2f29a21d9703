// Applies the saved theme before the first paint. A module would run too late, and the page would flash.
try {
  document.documentElement.dataset.theme = localStorage.getItem("tenure.theme") ?? "system";
} catch {
  document.documentElement.dataset.theme = "system"; // The browser forbids storage.
}
