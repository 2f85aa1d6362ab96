// Each example has one player. Choosing another front end changes its audio and keeps its position.
const examples = [...document.querySelectorAll(".example")];

for (const example of examples) {
  const audio = example.querySelector("audio");
  const choices = [...example.querySelectorAll("input")];
  const spectrograms = [...example.querySelectorAll(".spectrogram")];
  const chosen = () => choices.find(choice => choice.checked);

  const switchAudio = () => {
    const position = audio.ended ? 0 : audio.currentTime;
    const wasPlaying = !audio.paused;
    audio.src = chosen().dataset.audio;
    audio.currentTime = position;
    if (wasPlaying) audio.play().catch(() => {}); // a further switch cancels this one
    audio.setAttribute("aria-label", `${chosen().value}: ${example.querySelector("q").textContent}`);
    spectrograms.forEach((spectrogram, n) => { spectrogram.hidden = !choices[n].checked; });
  };
  const movePlayhead = () => {
    example.style.setProperty("--played", Math.min(1, audio.currentTime / chosen().dataset.seconds));
  };
  const followPlayback = () => {
    movePlayhead();
    if (!audio.paused) requestAnimationFrame(followPlayback);
  };

  switchAudio();
  for (const choice of choices) choice.addEventListener("change", switchAudio);
  for (const spectrogram of spectrograms) {
    spectrogram.querySelector("img").addEventListener("click", event => {
      audio.currentTime = (event.offsetX / event.target.clientWidth) * chosen().dataset.seconds;
    });
  }
  audio.addEventListener("timeupdate", movePlayhead);
  audio.addEventListener("play", () => {
    for (const other of examples) if (other !== example) other.querySelector("audio").pause();
    followPlayback();
  });
}

// On paper nothing can be opened, so everything is.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});
