
// Keeps a page up to date by fetching it again and changing only what differs,
// so that focus, scrolling and open details stay as they are.
{
  const interval = 3000;
  let paused = false, latest = 0, pending = 0;

  const morph = (old, fresh) => {
    if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
    if (old.nodeType !== Node.ELEMENT_NODE) {
      if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
      return;
    }
    if (old.isEqualNode(fresh) || old === document.activeElement && old.matches("input, select")) return;
    for (const {name} of [...old.attributes]) {
      if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
    }
    for (const {name, value} of fresh.attributes) {
      if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    }
    const olds = [...old.childNodes], freshes = [...fresh.childNodes];
    freshes.forEach((child, i) => i < olds.length ? morph(olds[i], child) : old.append(child));
    olds.slice(freshes.length).forEach((child) => child.remove());
  };

  const load = (address) => new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("GET", address);
    request.setRequestHeader("Accept", "text/html");
    request.responseType = "document";
    request.timeout = 30000;
    request.onloadend = () => resolve(request.response);
    request.send();
  });

  const show = (text, tone, hint) => Object.assign($("#live"), {
    textContent: text, className: `plain ${tone}`, title: hint, hidden: !("live" in $("main").dataset),
  });
  const showState = () => paused ? show("Paused", "quiet", "Resume updates") : show("Live", "good", "Pause updates");

  // Changing the page under a selection or a dialog would spoil what the viewer is doing.
  const occupied = () => $("dialog[open]") || !getSelection().isCollapsed;

  const refresh = async () => {
    const turn = ++latest;
    pending++;
    const fresh = await load(location.href);
    pending--;
    if (turn !== latest || $("dialog[open]")) return;
    if (!fresh?.querySelector("main")) return show("Not reachable", "bad", "What you see may be out of date");
    if (fresh.querySelector("#log")) return location.reload(); // an awaited log has come, and is followed from here on
    localizeTimes(fresh);
    morph($("main"), fresh.querySelector("main"));
    document.title = fresh.title;
    showState();
  };

  const tick = () => {
    if (!paused && !pending && !document.hidden && !occupied() && "live" in $("main").dataset) refresh();
  };

  ready(() => {
    showState();
    $("#live").addEventListener("click", () => {
      paused = !paused;
      showState();
      tick();
    });
    setInterval(tick, interval);
    document.addEventListener("visibilitychange", tick);
  });

  // A filter applies as it is typed.
  let typing;
  document.addEventListener("input", (event) => {
    const form = event.target.closest("form[data-filter]");
    if (!form) return;
    clearTimeout(typing);
    typing = setTimeout(() => {
      history.replaceState(null, "", `?${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`);
      refresh();
    }, 150);
  });
}
