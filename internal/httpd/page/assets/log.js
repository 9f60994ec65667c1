
// Follows a log: asks for what lies past the last byte shown, and adds it as text.
ready(() => {
  const log = $("#log"), button = $("#follow");
  if (!log) return;
  const match = log.querySelector("#match");
  if (match) match.scrollIntoView({block: "center"});
  else if ("tail" in log.dataset) log.scrollTop = log.scrollHeight;
  if (!button) return;

  const interval = 1000, piece = 256 << 10, mostCharacters = 2 << 20;
  const status = $("#log-status"), decoder = new TextDecoder();
  let offset = Number(log.dataset.end), characters = log.textContent.length, following = true;

  const add = (text) => {
    if (!text) return;
    const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    log.append(text);
    for (characters += text.length; characters > mostCharacters; log.firstChild.remove()) {
      characters -= log.firstChild.textContent.length;
    }
    if (atEnd) log.scrollTop = log.scrollHeight;
  };

  // poll reports whether the log may grow further.
  const poll = async () => {
    const reply = await fetch(`${log.dataset.raw}&start=${offset}&end=${offset + piece}`);
    if (!reply.ok) throw new Error(await reply.text());
    const size = Number(reply.headers.get("Log-Size")), bytes = await reply.arrayBuffer();
    add(decoder.decode(bytes, {stream: true}));
    offset += bytes.byteLength;
    if (size < offset) {
      add("\n[The log was cut short, and starts again.]\n");
      offset = 0;
    }
    if (size - offset > piece) {
      add(`\n[Passing over ${(size - piece - offset).toLocaleString()} bytes, to keep up.]\n`);
      offset = size - piece;
    }
    status.textContent = `Following, at ${size.toLocaleString()} bytes`;
    return offset < size || reply.headers.get("Log-Growing") === "true";
  };

  const follow = async () => {
    try {
      if (following && !document.hidden && !await poll()) {
        status.textContent = `The container has ended, at ${offset.toLocaleString()} bytes`;
        $("h1 .state")?.remove();
        return button.remove();
      }
    } catch (error) {
      status.textContent = `Trying again: ${error.message}`;
    }
    setTimeout(follow, interval);
  };

  button.hidden = false;
  button.addEventListener("click", () => {
    following = !following;
    button.setAttribute("aria-pressed", following);
    status.textContent = following ? "Following" : "Paused";
  });
  setTimeout(follow, interval);
});
