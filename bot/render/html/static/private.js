// Browsers keep a whole page for Back and Forward, despite `no-store`, and would show it after a sign-out.
// So a page is hidden as it is put away, and is asked for again when it comes back.
addEventListener("pagehide", () => (document.documentElement.style.visibility = "hidden"));
addEventListener("pageshow", (event) => event.persisted && location.reload());
