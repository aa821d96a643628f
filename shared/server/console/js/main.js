import { ignoreStrayClicks } from "./clicks.js";
import { byId, focusHeading } from "./dom.js";
import { checkSignIn, sessionEvents } from "./session.js";
import { askForToken, clearPage, leaveScreen, navigate } from "./shell.js";

sessionEvents.addEventListener("refused", askForToken);
sessionEvents.addEventListener("ended", clearPage);

// The back/forward cache shows a page before any script runs, so the page goes into it blank.
addEventListener("pagehide", () => {
  leaveScreen();
  clearPage();
});
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  checkSignIn();
  navigate();
});

// Unlike `hashchange`, this also fires between two history entries that have the same address.
addEventListener("popstate", navigate);
history.scrollRestoration = "manual";
byId("skip").addEventListener("click", focusHeading);
ignoreStrayClicks();
navigate();
