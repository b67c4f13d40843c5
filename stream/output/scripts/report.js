// The report's sorting and playback. It stands in the page after timelines.js.

const [video, list, order, whose, timeline] = ["video", ".cards", "[data-order]", "[data-whose]", "[data-timelines]"].map((name) => document.querySelector(name));
const cards = [...(list?.children ?? [])];
const timelines = timeline && new Timelines(timeline, play);

function play(time_s) {
  if (video.hidden) return;
  video.currentTime = time_s - timelines.start_s; // the overlay starts at the first frame analysed
  video.scrollIntoView({ block: "nearest" });
  video.play().catch(() => {});
  timelines.showTime(time_s, true);
}

/** A smile without the value comes last. */
function arrange() {
  const [name, sign] = order.value.split(" ");
  const rank = (card) => (card.dataset[name] ? sign * card.dataset[name] : Number.MAX_VALUE);
  list.append(...cards.toSorted((a, b) => rank(a) - rank(b)));
  for (const card of cards) card.hidden = Boolean(whose?.value) && card.dataset.who !== whose.value;
  list.scrollTop = 0;
}

function showVideo() {
  video.hidden = false;
  document.body.classList.add("playable");
  const follow = () => (timelines.showTime(timelines.start_s + video.currentTime), video.paused || requestAnimationFrame(follow));
  video.onplay = follow;
  video.onseeked = () => timelines.showTime(timelines.start_s + video.currentTime, true);
}

for (const picture of document.querySelectorAll("[data-picture-of]")) picture.src = document.querySelector(`#${picture.dataset.pictureOf} img`).src;
if (order) [order, whose ?? []].flat().forEach((select) => (select.onchange = arrange));
if (video) video.readyState ? showVideo() : (video.onloadedmetadata = showVideo);
addEventListener("click", ({ target }) => {
  if (target.hash && whose?.value) (whose.value = ""), arrange(); // the card may be somebody else's
  if (target.dataset.seek) setTimeout(play, 0, Number(target.dataset.seek)); // after the jump to the card
});
