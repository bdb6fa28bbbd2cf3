// Starts the console: the sign-in form, or the frame around the pages.

import { call, hasToken, signOut } from "./api.js";
import { fill, h } from "./dom.js";
import { announce, follow, inTurn, on } from "./live.js";
import { signInPage } from "./pages/sign-in.js";
import { icon } from "./parts/icons.js";
import { failure } from "./parts/states.js";
import { route, SECTIONS } from "./router.js";
import { openSession, refreshSession, session } from "./session.js";
import { restoreTheme, toggleTheme } from "./theme.js";

async function start() {
  if (!hasToken()) return void fill(document.body, signInPage(start));
  try {
    await openSession();
  } catch (error) {
    const leave = h("button", { onclick: () => signOut() }, "Sign out");
    return void fill(document.body, h("main", "alone", failure(error, start), leave));
  }
  const main = h("main", { tabindex: -1 });
  const links = Object.entries(SECTIONS)
    .filter(([, { isOffered }]) => isOffered?.() ?? true)
    .map(([name, { title }]) =>
      h("a", { href: `#/${name}` }, icon(name), title, name === "inbox" && inboxCount()),
    );
  fill(
    document.body,
    h("button", { class: "skip", onclick: () => main.focus() }, "Skip to the page"),
    h(
      "header",
      "sidebar",
      h("div", "brand", h("img", { src: "logo.svg", alt: "" }), "Mnemolog"),
      h("nav", { "aria-label": "Pages" }, links),
      account(),
    ),
    main,
    h("div", { id: "toasts", role: "status" }),
  );
  route(main, (section) => {
    for (const link of links) link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  });
  // What is offered follows the grants.
  on(
    "change",
    inTurn(() =>
      refreshSession().then(
        (differs) => differs && announce("change"),
        () => {},
      ),
    ),
  );
  follow();
}

function inboxCount() {
  const badge = h("span", "count");
  const update = () =>
    Promise.all([call("pending", { limit: 1 }), call("review_queue", { limit: 1, per_group: 1 })]).then(
      ([pending, queue]) => {
        const total = pending.total + queue.total;
        fill(badge, total > 0 && total.toLocaleString());
      },
      () => fill(badge),
    );
  on("change", inTurn(update));
  update();
  return badge;
}

function account() {
  const connection = h("span", "connection", "Connecting");
  /** @param {string} state */
  const show = (state) => (fill(connection, state).dataset.state = state);
  on("connected", () => show("Live"));
  on("disconnected", () => show("Reconnecting"));
  /** @param {string} name @param {string} title @param {() => void} onclick */
  const button = (name, title, onclick) =>
    h("button", { class: "plain", title, "aria-label": title, onclick }, icon(name));
  return h(
    "div",
    "account",
    h("div", "who", h("b", "", session.name), h("span", "muted", `${session.role} in ${session.space}`)),
    connection,
    button("theme", "Switch between light and dark", toggleTheme),
    button("leave", "Sign out", () => signOut()),
  );
}

restoreTheme();
start();
