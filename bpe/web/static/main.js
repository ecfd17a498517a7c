import { $, ask, oneAtATime } from "./common.js";
import { refreshExplorer, startExplorer } from "./explorer.js";
import { startTrainer } from "./trainer.js";

function showView() {
  const isTraining = location.hash === "#train";
  $("#explorer").hidden = isTraining;
  $("#trainer").hidden = !isTraining;
  $('nav [href="#tokens"]').ariaCurrent = isTraining ? null : "page";
  $('nav [href="#train"]').ariaCurrent = isTraining ? "page" : null;
  if (!isTraining) refreshExplorer(); // "your vocabulary" may have changed
}

oneAtATime($("#problem"), async () => {
  const choices = await ask("choices");
  startTrainer(choices);
  startExplorer(choices);
  addEventListener("hashchange", showView);
  showView();
})();
