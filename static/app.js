// What every page does: local times, toasts, confirmations, menus and dialogs.

/** Calls `handle(element, event)` for events inside anything that matches `selector`, now or later. */
function delegate(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

/** Calls `enhance` once the page is there, and after each htmx swap, before that is painted. */
function onContent(enhance) {
  document.addEventListener("DOMContentLoaded", enhance);
  document.addEventListener("htmx:after:settle", enhance);
}

/** Such as "9 Sep 2026, 17:47": in the viewer's zone, and written as the server writes it in any locale. */
function localTime(moment) {
  const [, month, day, year] = moment.toDateString().split(" ");
  return `${Number(day)} ${month} ${year}, ${moment.toTimeString().slice(0, 5)}`;
}

(() => {
  const relative = new Intl.RelativeTimeFormat("en", { style: "short" });

  function describe(moment) {
    const seconds = (moment - Date.now()) / 1000;
    if (Math.abs(seconds) < 5) return "just now";
    for (const [unit, size, most] of [["second", 1, 60], ["minute", 60, 60], ["hour", 3600, 24], ["day", 86400, 7]]) {
      const amount = Math.round(seconds / size);
      if (Math.abs(amount) < most) return relative.format(amount, unit).replace(".", "");
    }
    return localTime(moment);
  }

  function showTimes() {
    for (const time of document.querySelectorAll("time[data-time]")) {
      const moment = new Date(time.dateTime);
      const text = time.dataset.time === "relative" ? describe(moment) : localTime(moment);
      if (time.textContent !== text) time.textContent = text;
    }
  }
  onContent(showTimes);
  setInterval(showTimes, 15000);

  function showError(text, source) {
    const inline = source?.closest("form")?.querySelector("[data-refusal]");
    if (inline) {
      inline.textContent = text;
      inline.scrollIntoView({ block: "nearest" });
      return;
    }
    const toast = document.getElementById("error-toast").content.firstElementChild.cloneNode(true);
    toast.querySelector("p").textContent = text;
    for (const earlier of document.querySelectorAll("#toasts .tone-error")) earlier.remove();
    document.getElementById("toasts").append(toast);
    return toast;
  }
  function showNewCount(headers, form) {
    if (!headers.has("X-Counted")) return;
    form.querySelector("[name=counted]").value = headers.get("X-Counted");
    form.querySelector("[data-counted]").textContent = headers.get("X-Counted-Text");
  }
  delegate("click", "[data-dismiss]", (button) => button.parentElement.remove());
  delegate("animationend", ".toast-message", (toast) => toast.remove());

  let offlineToast;
  const showOffline = () => (offlineToast = showError("The server is not answering."));
  document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
    ctx.request.headers["X-CSRFToken"] = document.querySelector("meta[name=csrf-token]").content;
    if (ctx.request.method !== "GET") ctx.request.timeout = 0; // A write may wait its turn; giving up would not stop it.
    ctx.confirm ||= ctx.sourceElement.dataset.confirm;
  });
  document.addEventListener("htmx:error", ({ detail: { ctx } }) => ctx && !ctx.response && showOffline());
  document.addEventListener("htmx:before:response", () => offlineToast?.remove());
  document.addEventListener("htmx:response:error", ({ detail: { ctx } }) => {
    if (ctx.hx.redirect) return;
    if (ctx.response.headers.get("Content-Type")?.startsWith("text/plain")) {
      showError(ctx.text, ctx.sourceElement);
      showNewCount(ctx.response.headers, ctx.sourceElement);
      ctx.text = ""; // Even with no swap, htmx would act on any partial that the text quotes.
    } else if (ctx.response.status >= 500) showOffline();
  });

  // A poll waits while nobody is looking, and while it would take a menu or a selection away.
  document.addEventListener("htmx:before:request", (event) => {
    const { sourceEvent, target } = event.detail.ctx;
    if (sourceEvent?.type !== "every") return;
    const selection = getSelection();
    const selecting = !selection.isCollapsed && target.contains(selection.anchorNode);
    if (document.hidden || selecting || target.querySelector(":popover-open, dialog[open]")) event.preventDefault();
  });

  function confirmed(text, button) {
    const dialog = document.getElementById("confirm");
    const yes = document.getElementById("confirm-yes");
    const label = button?.dataset.confirmLabel ?? (button?.matches("button") && button.textContent.trim());
    document.getElementById("confirm-title").textContent = label ? `${label}?` : "Are you sure?";
    document.getElementById("confirm-text").textContent = text;
    yes.textContent = label || "Confirm";
    yes.className = button?.matches("[class*=danger]") ? "btn btn-danger" : "btn btn-primary";
    dialog.returnValue = "";
    dialog.showModal();
    return new Promise((resolve) => {
      dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
    });
  }
  document.addEventListener("htmx:confirm", async (event) => {
    event.preventDefault();
    const { ctx, issueRequest, dropRequest } = event.detail;
    (await confirmed(ctx.confirm, ctx.sourceEvent?.submitter ?? ctx.sourceElement)) ? issueRequest() : dropRequest();
  });
  let agreed = false;
  delegate("submit", "form:not([hx-post])", async (form, event) => {
    const text = event.submitter?.dataset.confirm ?? form.dataset.confirm;
    if (!text || agreed) return;
    event.preventDefault();
    agreed = await confirmed(text, event.submitter);
    if (agreed) form.requestSubmit(event.submitter);
    agreed = false;
  });

  delegate("click", "[data-open]", (button) => {
    const dialog = document.getElementById(button.dataset.open);
    dialog.querySelector("[data-refusal]")?.replaceChildren();
    dialog.showModal();
  });
  delegate("click", "[data-close]", (button) => button.closest("dialog").close());
  delegate("click", "a.menu-item, button.menu-item", (item) => item.closest("[popover]")?.hidePopover());
  document.addEventListener("toggle", ({ target, newState }) => {
    if (newState === "open" && target.matches(".menu")) target.querySelector("input, a, button")?.focus();
  }, true);
  delegate("keydown", ".menu", (menu, event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || event.target.matches("select, [type=radio], [type=date], [type=number]")) return;
    event.preventDefault();
    const items = [...menu.querySelectorAll("input, a, button:enabled")].filter((item) => item.checkVisibility());
    items.at((items.indexOf(document.activeElement) + step) % items.length).focus();
  });

  delegate("click", "[data-copy]", async (button) => {
    const text = button.previousElementSibling;
    getSelection().selectAllChildren(text);
    if (!navigator.clipboard) return; // Over plain HTTP there is none: the text is left selected.
    await navigator.clipboard.writeText(text.textContent);
    button.lastElementChild.textContent = "Copied";
  });
})();
