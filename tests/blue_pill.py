"""A Blue Pill wired as docs/firmware.md says, under Unicorn. It boots the .bin that users flash.

Unicorn is only a processor. The peripherals are modelled here, as far as the image uses them: nothing counts
until its clock is on and its pin is configured. Interrupts strike wherever the main loop has got to.
It is driven like simulation.controller.Controller.
"""

import struct
from collections import deque

import unicorn
from unicorn.arm_const import (
    UC_ARM_REG_LR,
    UC_ARM_REG_PC,
    UC_ARM_REG_SP,
    UC_ARM_REG_XPSR,
    UC_CPU_ARM_CORTEX_M3,
)

from boltseye.simulation.controller import Grip, HeadPose, Release, Switch, load_machine

FLASH, RAM, RAM_SIZE = 0x08000000, 0x20000000, 0x5000
HANDLER_RETURN = FLASH + 0xFFF0
TIM2, IWDG, USART1, RCC = 0x40000000, 0x40003000, 0x40013800, 0x40021000
SYSTICK, NVIC_ISER, NVIC_ICER = 0xE000E010, 0xE000E100, 0xE000E180
PORTS = {"A": 0x40010800, "B": 0x40010C00, "C": 0x40011000}
SYSTICK_VECTOR, TIM2_VECTOR, USART1_VECTOR = 15, 16 + 28, 16 + 37
RXNE, ORE, TXE = 1 << 5, 1 << 3, 1 << 7
THUMB = 1 << 24

STEP_PINS, DIR_PINS = ("A0", "A2", "A4", "A6"), ("A1", "A3", "A5", "A7")
ENABLE_PIN, GRIPPER_PIN = "B0", "B1"
SWITCH_PINS = dict(zip(Switch, (12, 13, 14, 15, 10, 11), strict=True))  # of port B
MAIN_LOOP_INSTRUCTIONS = 1500  # between two ticks, of 3600 cycles


class BluePill:
    def __init__(self, image, head_mm):
        self.machine = load_machine()
        self.steps = [
            round(mm / axis.step) for mm, axis in zip((*head_mm, 0), self.machine.axes, strict=True)
        ]
        self.time_s, self.pulses, self.resets = 0.0, 0, 0
        self.last_pulse_s = self.shortest_pulse_s = self.shortest_setup_s = None
        self.deaf = False  # the UART's interrupt is held off, so that it overruns
        self._pressed, self._events, self._to_send, self._received = Switch(0), [], deque(), bytearray()
        self._levels, self._changed_s, self._rx_due_s = {}, {}, 0.0

        self.cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
        self.cpu.ctl_set_cpu_model(UC_CPU_ARM_CORTEX_M3)
        for start, size in ((FLASH, 0x10000), (RAM, RAM_SIZE), (0x40000000, 0x23000), (0xE000E000, 0x1000)):
            self.cpu.mem_map(start, size)
        self.cpu.mem_write(FLASH, image)
        self._vectors = struct.unpack_from("<59I", image)
        self.cpu.hook_add(unicorn.UC_HOOK_MEM_WRITE, self._on_write, begin=IWDG, end=0xE000EFFF)
        self.cpu.hook_add(unicorn.UC_HOOK_MEM_READ, self._on_data_read, begin=USART1 + 4, end=USART1 + 7)
        self._context = self.cpu.context_save()
        self._boot(cause=1 << 27)

    def _get(self, address):
        return int.from_bytes(self.cpu.mem_read(address, 4), "little")

    def _set(self, address, value):
        self.cpu.mem_write(address, value.to_bytes(4, "little"))

    def _boot(self, cause):
        self.cpu.mem_write(RAM, b"\xa5" * RAM_SIZE)
        self.cpu.mem_write(0x40000000, bytes(0x23000))
        for port in PORTS.values():
            self.cpu.mem_write(port, b"\x44" * 8)
        self._set(RCC, 0x02020083)  # the crystal and the PLL are ready as soon as they are asked
        self._set(RCC + 0x24, cause)
        self._latches, self._irqs, self._fed_s, self._tx_free_s = dict.fromkeys(PORTS, 0), set(), None, 0.0
        self._driven, self._status = {}, TXE
        self._set(USART1, TXE)
        self._update_outputs()
        self.cpu.reg_write(UC_ARM_REG_XPSR, THUMB)
        self.cpu.reg_write(UC_ARM_REG_SP, self._vectors[0])
        self.cpu.emu_start(self._vectors[1], 0, count=1_000_000)  # as far as the first WFI

        clocks, apb2, apb1 = self._get(RCC + 4), self._get(RCC + 0x18), self._get(RCC + 0x1C)
        assert clocks & 0x10003 == 0x10002, "not running from the crystal through the PLL"
        hz = 8e6 * ((clocks >> 18 & 15) + 2)
        assert apb1 & 1 and self._get(TIM2) & self._get(TIM2 + 0x0C) & 1, "TIM2 does not interrupt"
        assert apb2 & 0x401C == 0x401C and self._get(USART1 + 0x0C) == 0x202C, "no ports, or no UART"
        self.tick_s = (self._get(TIM2 + 0x28) + 1) * (self._get(TIM2 + 0x2C) + 1) / hz
        self.byte_s = 10 * self._get(USART1 + 8) / hz
        self._systick_s, self._systick_due_s = (self._get(SYSTICK + 4) + 1) / hz, self.time_s
        self._watchdog_s = (self._get(IWDG + 8) + 1) * (4 << self._get(IWDG + 4)) / 40e3
        self._driven = {
            pin: True for pin in (*STEP_PINS, *DIR_PINS, ENABLE_PIN, GRIPPER_PIN) if self._mode(pin) == 2
        }
        self._pulled = [
            bit for bit in range(16) if self._mode(f"B{bit}") == 8 and self._latches["B"] >> bit & 1
        ]
        self._update_outputs()
        self._update_inputs()

    def _mode(self, pin):
        number = int(pin[1:])
        return self._get(PORTS[pin[0]] + number // 8 * 4) >> number % 8 * 4 & 15

    def _on_write(self, cpu, access, address, size, value, _):
        if port := next((name for name, base in PORTS.items() if address == base + 0x10), None):
            self._latches[port] = self._latches[port] & ~(value >> 16) | value & 0xFFFF
            self._update_outputs(pin=f"{port}{((value | value >> 16) & 0xFFFF).bit_length() - 1}")
        elif address == USART1 + 4:
            assert self._status & TXE
            self._received.append(value)
            self._tx_free_s = max(self._tx_free_s, self.time_s) + self.byte_s
            if self._tx_free_s > self.time_s + self.byte_s:  # one byte is shifting out, and this one waits
                self._set_status(self._status & ~TXE)
        elif address == IWDG and (value == 0xCCCC or (value == 0xAAAA and self._fed_s is not None)):
            self._fed_s = self.time_s
        elif NVIC_ISER <= address < NVIC_ICER + 8:
            vector = 16 + address % 8 * 8 + (value & 0xFFFFFFFF).bit_length() - 1
            (self._irqs.add if address < NVIC_ICER else self._irqs.discard)(vector)

    def _on_data_read(self, *_):
        self._set(USART1 + 4, self._data)
        self._set_status(self._status & ~(RXNE | ORE))

    def _set_status(self, status):
        self._status = status
        self._set(USART1, status)

    def _update_outputs(self, pin=None):
        for name in [pin] if pin else (ENABLE_PIN, GRIPPER_PIN, *DIR_PINS, *STEP_PINS):
            # The wiring's resistors keep the drivers and the gripper off while their pins float.
            level = (
                self._latches[name[0]] >> int(name[1:]) & 1 if name in self._driven else name == ENABLE_PIN
            )
            if level != self._levels.setdefault(name, level):
                self._levels[name] = level
                self._on_edge(name, level)
                self._changed_s[name] = self.time_s

    def _on_edge(self, pin, level):
        if pin == GRIPPER_PIN:
            self._events.append((Grip if level else Release)(self.time_s, self.head))
        elif pin in STEP_PINS and not level:
            self.shortest_pulse_s = min(self.shortest_pulse_s or 1, self.time_s - self._changed_s[pin] or -1)
        elif pin in STEP_PINS:
            number = STEP_PINS.index(pin)
            setup_s = self.time_s - self._changed_s.get(DIR_PINS[number], 0)
            self.shortest_setup_s = min(self.shortest_setup_s or 1, setup_s or -1)
            self.pulses, self.last_pulse_s = self.pulses + 1, self.time_s
            self.steps[number] += self.motors_on * (1 if self._levels[DIR_PINS[number]] else -1)
            self._update_inputs()

    def _update_inputs(self):
        (x, y, z, _), (x_axis, y_axis, z_axis, _) = self.head, self.machine.axes
        touched = (x <= x_axis.low - 2) | (y <= y_axis.low - 2) << 1 | (z >= z_axis.high + 2) << 2
        opened = (touched | self._pressed.value) ^ Switch.BUTTON.value  # the button alone is normally open
        high = (bit for switch, bit in SWITCH_PINS.items() if opened & switch.value and bit in self._pulled)
        self._set(PORTS["B"] + 8, sum(1 << bit for bit in high))

    def _run_uart(self):
        if not self._status & TXE and self._tx_free_s <= self.time_s + self.byte_s:
            self._set_status(self._status | TXE)
        if self._to_send and self.time_s >= self._rx_due_s:
            self._rx_due_s += self.byte_s
            byte = self._to_send.popleft()
            if self._status & RXNE:
                self._set_status(self._status | ORE)
            else:
                self._data = byte
                self._set_status(self._status | RXNE)

    def _tick(self):
        self.time_s += self.tick_s
        self._run_uart()
        due = [TIM2_VECTOR] if TIM2_VECTOR in self._irqs else []
        if self.time_s >= self._systick_due_s:
            self._systick_due_s += self._systick_s
            due.append(SYSTICK_VECTOR)
        if self._status & (RXNE | ORE) and USART1_VECTOR in self._irqs and not self.deaf:
            due.append(USART1_VECTOR)
        cpu, context = self.cpu, self._context
        cpu.context_update(context)
        for vector in due:
            self.interrupt(vector)
        cpu.context_restore(context)
        cpu.emu_start(cpu.reg_read(UC_ARM_REG_PC) | 1, HANDLER_RETURN, count=MAIN_LOOP_INSTRUCTIONS)
        if self._fed_s is not None and self.time_s > self._fed_s + self._watchdog_s:
            self.resets += 1
            self._boot(cause=1 << 29)

    def interrupt(self, vector):
        stack = self.cpu.reg_read(UC_ARM_REG_SP) - 32 & ~7
        self.cpu.reg_write_batch(
            [(UC_ARM_REG_SP, stack), (UC_ARM_REG_LR, HANDLER_RETURN | 1), (UC_ARM_REG_XPSR, THUMB)]
        )
        self.cpu.emu_start(self._vectors[vector], HANDLER_RETURN, count=100_000)

    def hang(self):
        """Send the main loop into a loop of its own."""
        self.cpu.mem_write(FLASH + 0xFF00, b"\x30\xbf\xfd\xe7")  # WFI, and back
        self.cpu.reg_write(UC_ARM_REG_XPSR, THUMB)
        self.cpu.reg_write(UC_ARM_REG_PC, FLASH + 0xFF01)

    def run_until(self, time_s):
        while self.time_s + self.tick_s / 2 < time_s:
            self._tick()
        events, self._events = self._events, []
        return events

    def write(self, data):
        if not self._to_send:
            self._rx_due_s = self.time_s + self.byte_s
        self._to_send.extend(data)

    def read(self):
        data, self._received = bytes(self._received), bytearray()
        return data

    def hold(self, pressed=None):
        self._pressed = pressed or Switch(0)
        self._update_inputs()

    @property
    def head(self):
        return HeadPose(
            *(steps * axis.step for steps, axis in zip(self.steps, self.machine.axes, strict=True))
        )

    @property
    def motors_on(self):
        return not self._levels[ENABLE_PIN]

    @property
    def gripping(self):
        return bool(self._levels[GRIPPER_PIN])

    @property
    def stack_used(self):
        return len(bytes(self.cpu.mem_read(RAM, self._vectors[0] - RAM)).lstrip(b"\xa5"))
