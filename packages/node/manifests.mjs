// Writes the package.json of each staged package. The platform packages are not named in this folder's own, because
// `npm ci` would then look for them in the registry.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";

const PLATFORMS = ["darwin-arm64", "linux-arm64", "linux-x64"];

const stage = process.argv[2];
const client = JSON.parse(readFileSync("package.json", "utf8"));
const { version, license } = client;
const built = execFileSync(`${stage}/platform/ptc`, ["--version"], { encoding: "utf8" }).trim();
if (built !== `ptc ${version}`) throw new Error(`the package has version ${version}, but the executable is ${built}`);

const manifests = {
  client: {
    ...client,
    private: undefined,
    devDependencies: undefined,
    optionalDependencies: Object.fromEntries(PLATFORMS.map((platform) => [`ptc-host-${platform}`, version])),
  },
  platform: {
    name: `ptc-host-${process.platform}-${process.arch}`,
    version,
    description: `The ptc executable for ptc-host on ${process.platform} ${process.arch}.`,
    license,
    os: [process.platform],
    cpu: [process.arch],
    preferUnplugged: true,
  },
};
for (const [folder, manifest] of Object.entries(manifests)) {
  writeFileSync(`${stage}/${folder}/package.json`, JSON.stringify(manifest, null, 2) + "\n");
}
