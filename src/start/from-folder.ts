#!/usr/bin/env node
import { inFolder, loadProgram } from './loader.ts';

void loadProgram(inFolder(__dirname)).main(process.argv.slice(1));
