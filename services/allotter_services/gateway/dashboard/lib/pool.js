// The pool that the page shows.

import { call } from "./api.js";

export const pool = {
  name: null,
  /** The gateway's last word on it: its position, counts and resource types. Null until the first. */
  status: null,

  call(path, query, options) {
    return call(`pools/${encodeURIComponent(this.name)}/${path}`, query, options);
  },

  unitOf(type) {
    return this.status?.types[type]?.unit;
  },

  /** The type that counts the devices which have this one, such as `gpu` for `gpu_memory`. */
  deviceOf(type) {
    return this.status?.types[type]?.device;
  },

  countsDevices(type) {
    return this.deviceOf(type) === type;
  },
};
