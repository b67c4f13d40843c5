// Every panel's `mount`, by the name of its template.

export { mount as header } from "./header.js";
export { mount as live } from "./live.js";
export { mount as video } from "./video.js";
export { mount as explorer } from "./explorer.js";
export { mount as monitor } from "./monitor.js";
export { mount as review } from "./review.js";
