export const $ = (selector, within = document) => within.querySelector(selector);

export const number = (value) => value.toLocaleString("en");

export const plural = (value, noun) => (value === 1 ? noun : `${noun}s`);

export const counted = (value, noun) => `${number(value)} ${plural(value, noun)}`;

export async function ask(question, request = {}) {
  const response = await fetch(`api/${question}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(request),
  }).catch(() => {
    throw new Error("the server does not answer. Is bpe serve still running?");
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// Wrap `work` so that calls during a run become one more run, and fast typing builds no queue.
// What goes wrong is written into `errorLine`.
export function oneAtATime(errorLine, work) {
  let running = null;
  let wanted = false;
  async function run() {
    while (wanted) {
      wanted = false;
      errorLine.textContent = await work().then(() => "", (error) => error.message);
    }
    running = null;
  }
  return () => {
    wanted = true;
    return (running ??= run());
  };
}
