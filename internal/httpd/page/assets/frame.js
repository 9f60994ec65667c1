"use strict";
// The frame: the theme, times in the viewer's zone, keys, and confirming a change.
// The script runs before the page is drawn, so that the theme does not flash.

const $ = (selector) => document.querySelector(selector);
const ready = (run) => document.addEventListener("DOMContentLoaded", run);

function localizeTimes(root) {
  const day = {month: "short", day: "numeric"}, hour = {hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23"};
  const formats = {clock: new Intl.DateTimeFormat([], {...day, ...hour}), hour: new Intl.DateTimeFormat([], hour)};
  for (const time of root.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    time.title = date.toString();
    if (formats[time.className]) time.textContent = formats[time.className].format(date);
  }
}

{
  const root = document.documentElement;
  try {
    root.dataset.theme = localStorage.getItem("theme") ?? "";
  } catch {
    // Without storage the system's theme holds.
  }
  const switchTheme = () => {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = dark ? "light" : "dark";
    localStorage.setItem("theme", root.dataset.theme);
  };
  ready(() => {
    localizeTimes(document);
    $("#theme").hidden = false;
    $("#theme").addEventListener("click", switchTheme);
    // A copied address should not make its reader someone else. The cookie has the name by now.
    const address = new URL(location);
    if (address.searchParams.has("user.name")) {
      address.searchParams.delete("user.name");
      history.replaceState(null, "", address);
    }
  });

  document.addEventListener("keydown", (event) => {
    const search = $("input[type=search]");
    if (event.key === "/" && search && !event.target.matches("input, select")) {
      event.preventDefault();
      search.focus();
      search.select();
    }
  });

  document.addEventListener("click", (event) => {
    const opener = event.target.closest("[data-opens]");
    if (opener) document.getElementById(opener.dataset.opens).showModal();
    event.target.closest("[data-closes]")?.closest("dialog").close();
  });

  // A form in a dialog makes the REST call that it names.
  document.addEventListener("submit", async (event) => {
    const form = event.target;
    if (!form.dataset.put) return;
    event.preventDefault();
    try {
      const reply = await fetch(`${form.dataset.put}?${new URLSearchParams(new FormData(form))}`, {
        method: "PUT", headers: {"Content-Type": "application/json", Accept: "application/json", [form.dataset.guard]: "1"}, body: form.dataset.body,
      });
      if (reply.ok) return location.reload();
      const text = await reply.text();
      throw new Error(text.startsWith("{") ? JSON.parse(text).RemoteException.message : text);
    } catch (error) {
      form.querySelector("[role=alert]").textContent = error.message;
    }
  });
}
