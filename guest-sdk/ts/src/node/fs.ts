import * as synchronous from "./assets";
import promises from "./fs-promises";

export * from "./assets";
export { promises };

export default { ...synchronous, promises };
