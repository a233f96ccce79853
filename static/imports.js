// Sends the chosen reports in one request, since those of one scanner are one scan, and shows the outcome.

(() => {
  const form = document.getElementById("upload");
  if (!form) return;
  const input = form.elements.file;
  const chosen = form.querySelector("[data-chosen]");
  const outcomes = form.querySelector(".uploads");
  const invitation = chosen.textContent;

  const showChosen = () => (chosen.textContent = [...input.files].map((file) => file.name).join(", ") || invitation);
  input.addEventListener("change", showChosen);
  // The input covers the zone, so the browser itself takes the drop.
  for (const type of ["dragenter", "dragleave", "drop"]) {
    input.addEventListener(type, () => input.parentElement.classList.toggle("over", type === "dragenter"));
  }

  function showProgress(names) {
    const row = form.querySelector("template").content.firstElementChild.cloneNode(true);
    row.querySelector("b").textContent = names;
    row.querySelector("progress").ariaLabel = names;
    outcomes.replaceChildren(row);
    return row;
  }

  function send(fields, bar, said) {
    const request = new XMLHttpRequest(); // fetch cannot report an upload's progress
    request.upload.onprogress = ({ loaded, total }) => {
      bar.value = loaded / total;
      said.textContent = `Uploading, ${Math.round(bar.value * 100)}%`;
    };
    request.upload.onload = () => {
      bar.removeAttribute("value");
      said.textContent = "Reading and matching";
    };
    request.open("POST", form.action);
    request.setRequestHeader("HX-Request", "true"); // a refusal then comes as plain text
    request.send(fields);
    return new Promise((resolve) => (request.onloadend = () => resolve(request)));
  }

  function causeOf(reply) {
    if (!reply) return `The upload is larger than the limit of ${form.dataset.maxBytes / 2 ** 20} MB.`;
    if (reply.status === 401) return "You have been signed out. Reload the page.";
    if (reply.getResponseHeader("Content-Type")?.startsWith("text/plain")) return reply.responseText;
    return "The server did not answer. If the import finished, it is in the list below.";
  }

  /** Returns false if the server has asked about the Asset's name, and so wants the files again. */
  async function importFiles(files, fields) {
    const [, bar, said] = showProgress(files.map((file) => file.name).join(", ")).children;
    const size = files.reduce((sum, file) => sum + file.size, 0);
    const reply = size > form.dataset.maxBytes ? null : await send(fields, bar, said);
    const isQuestion = reply?.status === 409 && reply.getResponseHeader("Content-Type").startsWith("text/html");
    if (reply?.status === 200 || isQuestion) {
      outcomes.innerHTML = reply.responseText;
      outcomes.querySelector("button")?.focus();
    } else {
      bar.remove();
      said.className = "import-error";
      said.textContent = causeOf(reply);
    }
    return !isQuestion;
  }

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const button = form.querySelector(".btn-primary");
    button.disabled = true;
    const name = form.elements.product_name;
    name.value = event.submitter?.dataset.assetName ?? name.value;
    const isDone = await importFiles([...input.files], new FormData(form, event.submitter));
    button.disabled = false;
    if (!isDone) return;
    document.getElementById("imports").dispatchEvent(new Event("imported"));
    input.value = "";
    showChosen();
  });
})();
